"""The approval prompt, on a real pseudo-terminal."""

import threading

import pytest
from conftest import exit_code
from model_server import ModelServer, Reply

WRITE = ("run", "file.write", "path=a.txt", "content=hello")


@pytest.mark.parametrize(
    ("keys", "code"), [("y\n", 0), ("OK\n", 0), ("n\n", 4), ("\n", 4), ("\x04", 4), ("\x03", 130)]
)
def test_only_an_explicit_yes_writes(terminal, folder, keys, code):
    child = terminal(*WRITE)
    child.expect(r"(?s)file\.write.*path +a\.txt.*from you.*hello.*Go ahead\?.*> ")
    child.send(keys)
    assert exit_code(child) == code
    assert (folder / "a.txt").exists() == (code == 0)


@pytest.mark.parametrize(
    ("answers", "made"), [(["y"], "abc"), (["s 9", "s 2"], "ac"), (["o", "y", "n"], "a"), ([""], "")]
)
def test_a_loop_asks_once_with_a_table(terminal, store, folder, answers, made):
    write = {"id": "each", "run": "file.write", "with": {"path": "{{ item }}.txt", "content": "2023-12-01"}}
    store("three", steps=[write | {"for_each": [*"abc"]}])
    child = terminal("run", "three")
    child.expect(r"(?s)3 calls of file\.write.*Friday.*a\.txt.*b\.txt.*c\.txt.*Make all 3")
    for answer in answers:
        child.expect("> ")
        child.sendline(answer)
    exit_code(child)
    assert "".join(sorted(path.stem for path in folder.iterdir())) == made


def test_an_edit_is_shown_again_before_it_is_written(terminal, folder):
    child = terminal(*WRITE)
    for prompt, answer in [
        ("Go ahead", "e"),
        ("Which value", "path"),
        ("New path", "b.txt"),
        (r"(?s)b\.txt.*Go ahead", "y"),
    ]:
        child.expect(prompt)
        child.sendline(answer)
    assert exit_code(child) == 0
    assert [path.name for path in folder.iterdir()] == ["b.txt"]


def test_always_says_how_to_take_it_back(terminal, cli):
    child = terminal(*WRITE)
    child.expect("Go ahead")
    child.sendline("a")
    child.expect("always --revoke file.write")
    assert exit_code(child) == cli(*WRITE).code == 0


def test_a_long_or_hostile_preview_is_short_and_harmless(terminal, folder):
    (folder / "long.txt").write_text("\x1b[2J[/red]\n" + "".join(f"row {n}\n" for n in range(5000)))
    child = terminal("run", "file.write", "path=a.txt", "--file", "content=long.txt")
    child.expect("Go ahead")
    assert "\\x1b[2J[/red]" in child.before
    assert "\x1b[2J" not in child.before
    assert child.before.count("\n") < 30
    child.sendline("v")
    child.expect("row 4999")


def test_a_missing_input_is_asked_for(terminal):
    child = terminal("run", "math.round")
    child.expect("number")
    child.sendline("2.6")
    child.expect(r"\n3\r")
    assert exit_code(child) == 0


def test_piped_text_is_never_an_answer(cli, folder):
    done = cli(*WRITE, "--json", stdin="y\ny\n")
    assert (done.code, done.json["status"], list(folder.iterdir())) == (4, "waiting", [])
    assert "--yes" in done.err


def test_a_yes_typed_ahead_approves_nothing(terminal, folder):
    child = terminal(*WRITE)
    child.sendline("y")
    child.expect("Go ahead")
    child.sendline("n")
    assert (exit_code(child), list(folder.iterdir())) == (4, [])


@pytest.mark.parametrize("words", [WRITE, ("do", "copy b.txt to a.txt", "--no-save")])
def test_feedback_that_nothing_can_act_on_is_asked_again(terminal, folder, words):
    (folder / "b.txt").write_text("hello")
    child = terminal(*words)
    child.expect("Go ahead")
    child.sendline("yse")
    child.expect("(?s)needs a model.*Go ahead")
    child.sendline("yes")
    assert (exit_code(child), (folder / "a.txt").read_text()) == (0, "hello")


def test_the_first_ctrl_c_says_what_it_waits_for(terminal, store):
    write = {"id": "each", "run": "language.write", "with": {"instructions": "Greet {{ item }}"}}
    store("greet", steps=[write | {"for_each": "{{ [1, 2] }}", "parallel": 2}])
    asked = threading.Semaphore(0)

    def hang(_):
        asked.release()
        return Reply(hangs=True)

    with ModelServer(hang, hang) as server:
        child = terminal("run", "greet", env=server.env)
        assert asked.acquire(timeout=40) and asked.acquire(timeout=40)
        child.sendintr()
        child.expect("Waiting for 2 steps.*second Ctrl-C")
        child.sendintr()
        assert exit_code(child) == 130
