from datetime import date, datetime, timedelta
from pathlib import Path

import model_server
import pytest
from conftest import ScriptedChannel
from small_plans import echo, echoing, login, minus, plan, step

from command_agent import command
from command_agent.core.channel import Approve, Edit
from command_agent.core.definition import Definition
from command_agent.core.secrets import Secrets
from command_agent.core.task import Call, Task
from command_agent.learning.learner import Learner


@pytest.fixture(autouse=True)
def files(folder):
    (folder / "march.csv").write_text("vendor,amount\nTaxigo,250\nPapyra,90\nTaxigo,30\n")
    (folder / "april.csv").write_text("vendor,amount\nBrewlio,400\nPapyra,160\n")
    for name in ("a.txt", "b.txt", "inbox/c.txt", "inbox/d.txt", "inbox/e.md", "drafts/f.md", "backup/keep"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"in {name}\n")


@pytest.fixture
def agent(make_agent):
    return make_agent(echo, minus, login, planner="none")


@pytest.fixture
def person(make_agent):
    def make(*answers, decisions=()):
        return make_agent(echo, minus, channel=ScriptedChannel(decisions, answers), planner="none")

    return make


def stored(agent, name):
    return agent.registry.require(name).definition


def learned(agent):
    return [summary["name"] for summary in agent.registry.summaries() if summary["learned"]]


def test_a_planned_chore_is_recalled_with_new_values_and_run_by_name(make_agent, folder):
    request = "read %s, keep the rows where amount is over %s and save them to %s"
    first = make_agent(planner="builtin").do(request % ("march.csv", 200, "big.csv")).check()
    agent = make_agent(planner="none")
    again = agent.do(request % ("april.csv", 300, "out.csv")).check()
    assert (again.route, again.command) == ("recalled", first.command)
    assert (folder / "out.csv").read_text().split() == ["vendor,amount", "Brewlio,400"]
    agent.run(first.command, {"source": "april.csv", "threshold": 1, "target": "all.csv"}).check()
    assert stored(agent, first.command).inputs["source"] == {
        "type": "string",
        "format": "path",
        "x-exists": "file",
    }


def test_old_values_do_not_leak_into_a_replay(agent, folder):
    agent.do("recite a.txt", plan=plan(step("load", "file.read", path="a.txt"), answer="load.text")).check()
    assert agent.do("recite b.txt").outputs == {"answer": "in b.txt\n"}
    (folder / "b.txt").write_text("changed")
    assert agent.do("recite b.txt").outputs == {"answer": "changed"}


def test_values_built_from_the_request_follow_it(agent, folder):
    copy = step("copy", "file.copy", source="inbox/c.txt", target="backup/c_old.bak")
    agent.do("stash inbox/c.txt in backup", plan=plan(copy)).check()
    agent.do("stash drafts/f.md in inbox").check()
    assert (folder / "inbox/f_old.bak").read_text() == "in drafts/f.md\n"
    assert agent.do("stash a.txt in Dropbox").status == "declined"


def test_a_value_follows_into_a_glob_an_expression_and_a_text(agent):
    listing = step("all", "file.list", folder="inbox", pattern="*.txt")
    say = step("say", "echo", text="{{ all.paths | length * 7 }} for .txt")
    agent.do("price the .txt files in inbox at 7", plan=plan(listing, say, answer="say.result")).check()
    assert agent.do("price the .md files in drafts at 9").outputs == {"answer": "9 for .md"}


@pytest.mark.parametrize(
    ("first", "steps", "other"),
    [
        (
            "mark Smith",
            [step("a", "echo", text="Smith"), step("b", "echo", text=r"\bSmith\b{{ a.result }}")],
            "mark Jones",
        ),
        (
            "tip 20 percent",
            [step("a", "minus", a=20, b=0.2), step("b", "minus", a="{{ a.result }}", b=0)],
            "tip 15 percent",
        ),
        (
            "gain on 100",
            [step("a", "minus", a=100, b=7), step("b", "minus", a="{{ a.result }}", b=100)],
            "gain on 80",
        ),
    ],
)
def test_a_value_that_something_cannot_follow_is_pinned(agent, first, steps, other):
    agent.do(first, plan=plan(*steps, answer="b.result")).check()
    assert agent.recall(first) and agent.recall(other) is None


def test_a_column_that_an_expression_reads_is_pinned(agent):
    top = step("top", "table.sort", rows="{{ load.rows }}", column="vendor")
    steps = plan(step("load", "table.read", path="march.csv"), top, answer="top.rows[0].vendor")
    agent.do("earliest vendor of march.csv", plan=steps).check()
    assert agent.do("earliest vendor of april.csv").outputs == {"answer": "Brewlio"}
    assert agent.recall("earliest amount of april.csv") is None


def test_a_cell_in_an_expression_must_be_in_the_new_table(agent):
    spent = "load.rows | selectattr('vendor', 'equalto', 'Taxigo') | sum(attribute='amount')"
    agent.do(
        "spent at Taxigo in march.csv", plan=plan(step("load", "table.read", path="march.csv"), answer=spent)
    ).check()
    assert agent.do("spent at papyra in april.csv").outputs == {"answer": 160}
    assert agent.recall("spent at Breakfast in april.csv") is None


def test_a_description_is_not_taken_for_the_text_itself(agent):
    agent.do(
        'put "back at three" in new.txt',
        plan=plan(step("put", "file.write", path="new.txt", content="back at three")),
    ).check()
    assert agent.recall('put "a poem" in b.txt')
    assert agent.recall("put a poem in b.txt") is None and agent.recall("put summary in b.txt") is None


def test_a_value_may_open_a_later_clause(agent):
    steps = step("a", "echo", text="butter"), step("b", "echo", text="milk")
    agent.do("fetch butter and milk too", plan=plan(*steps, answer="a.result ~ b.result")).check()
    assert agent.do("fetch jam and bread too").outputs == {"answer": "jambread"}


def test_equal_values_are_not_told_apart_by_guess(agent):
    agent.do("take 5 from 5", plan=plan(step("less", "minus", a=5, b=5), answer="less.result")).check()
    assert agent.recall("take 5 from 7") is None
    assert agent.do("take 7 from 7").outputs == {"answer": 0}


def test_declared_inputs_keep_their_names(agent):
    less = step("less", "minus", a="{{ whole }}", b="{{ part }}")
    inputs = {"whole": {"type": "number", "value": 5}, "part": {"type": "number", "value": 5}}
    agent.do("take 5 from 5", plan=plan(less, answer="less.result", inputs=inputs), save="less").check()
    assert agent.run("less", {"whole": 7, "part": 5}).outputs == {"answer": 2}
    assert agent.recall("take 5 from 7") is None


@pytest.mark.parametrize(
    "value", ["two\nlines", 'say "hi": ok', "{{ 7*7 }}", "$HOME", "007", "no", "[x] {y}", "it's \\n"]
)
def test_an_awkward_value_arrives_unchanged(agent, value):
    literal = value.replace("{{", "{{ '{{' }}")
    assert agent.do(f'repeat "{value}" [twice] {{ok}}', plan=echoing(literal)).outputs == {"answer": value}
    for new in (value, "plain", "{{ 6*6 }}\n007"):
        assert agent.do(f'repeat "{new}" [twice] {{ok}}').outputs == {"answer": new}


def test_marked_and_given_inputs_are_learned_without_their_values(agent, home):
    request = "Repeat [the text](text). Output [the echo](answer)."
    agent.do(request, {"text": "first words"}, plan=echoing("{{ text }}"), save="again").check()
    assert agent.do(request, {"text": "other"}).outputs == {"answer": "other"}
    assert "first words" not in (home / "commands/again.yaml").read_text()


@pytest.mark.parametrize("declared", [False, True])
def test_a_password_becomes_a_secret_input_and_is_not_stored(agent, home, declared):
    sign = step("sign", "login", user="ada", password="{{ key }}" if declared else "hunter2!x")
    inputs = {"key": {"secret": True, "value": "hunter2!x"}} if declared else {}
    request = "sign in as ada with hunter2!x"
    agent.do(
        request, plan=plan(sign, answer="sign.result", inputs=inputs), save="sign", allow=["login"]
    ).check()
    name = "key" if declared else "password"
    assert stored(agent, "sign").inputs[name] == {"type": "string", "secret": True}
    assert agent.do("sign in as bo with abc123", allow=["login"]).outputs == {"answer": 6}
    text = (home / "commands/sign.yaml").read_text()
    assert "hunter2" not in text and "abc123" not in text


def test_dates_from_the_clock_are_never_constants(agent):
    today, yesterday = date.today(), date.today() - timedelta(days=1)
    agent.do("stamp the log", plan=echoing(f"log-{today}"), save="stamp").check()
    assert stored(agent, "stamp").steps[0].arguments == {"text": "log-{{ today }}"}
    agent.do("report on yesterday", plan=echoing(f"report-{yesterday}"), save="report").check()
    assert agent.do("report on 2020-02-03").outputs == {"answer": "report-2020-02-03"}
    agent.do(
        "start of the past fortnight", plan=echoing(str(today - timedelta(days=14))), save="start"
    ).check()
    assert agent.recall("start of the past fortnight") is None
    assert agent.run("start").status != "done"


def learn(agent, request, document, calls, **options):
    task = Task(request=request, folder=Path.cwd(), now=datetime.now())
    learner = Learner(agent.registry, ScriptedChannel())
    return learner.learn(task, Definition.from_dict(document), calls, save="it", secrets=Secrets(), **options)


def echoed(text):
    return [
        Call(address="say", command="echo", arguments={"text": text}, output={"result": text}, wrote=False)
    ]


def test_a_previewed_value_is_never_a_constant(agent, home):
    learn(agent, "name the top vendor", echoing("Taxigo"), echoed("Taxigo"), previewed=["Taxigo,250"])
    assert "Taxigo" not in (home / "commands/it.yaml").read_text()
    assert agent.recall("name the top vendor") is None


def test_a_command_that_would_not_repeat_the_run_is_not_saved(agent):
    assert learn(agent, "greet", echoing("hello"), echoed("something else")) is None
    assert learned(agent) == []


def test_a_hint_follows_the_input(agent):
    filled = {"id": "say", "run": "echo", "fill": {"text": {"hint": "Write 3 lines"}}}
    learn(agent, "a poem of 3 lines", plan(filled, answer="say.result"), echoed("roses"))
    assert stored(agent, "it").steps[0].fill == {"text": {"hint": "Write {{ number }} lines"}}


def test_a_failed_run_teaches_nothing(agent):
    steps = plan(step("say", "echo", text="x"), step("load", "file.read", path="{{ say.result }}"))
    assert agent.do("read nothing", plan=steps).status == "failed"
    assert learned(agent) == []


def test_steps_that_led_nowhere_are_dropped(agent):
    steps = plan(step("look", "file.list"), step("say", "echo", text="hi"), answer="say.result")
    agent.do("be nice", plan=steps, save="nice").check()
    assert [s.id for s in stored(agent, "nice").steps] == ["say"]


def test_steps_repeated_over_a_list_become_a_loop(agent, folder):
    copies = [
        step(f"copy_{n}", "file.copy", source=f"inbox/{n}", target=f"backup/{n}")
        for n in ("c.txt", "d.txt", "e.md")
    ]
    copies = [copy | {"id": f"copy{index}"} for index, copy in enumerate(copies)]
    agent.do("mirror inbox to backup", plan=plan(step("all", "file.list", folder="inbox"), *copies)).check()
    agent.do("mirror drafts to inbox").check()
    assert (folder / "inbox/f.md").exists()


def test_steps_repeated_for_the_requests_own_list_take_any_list(agent):
    reads = [step(name, "file.read", path=f"{name}.txt") for name in "ab"]
    joined = step("all", "text.join", lines=["{{ a.text }}", "{{ b.text }}"], separator="+")
    agent.do("glue a.txt and b.txt", plan=plan(*reads, joined, answer="all.text")).check()
    assert agent.do("glue b.txt, inbox/c.txt and a.txt").outputs["answer"].count("+") == 2


def test_five_wordings_of_one_procedure_are_one_command(agent):
    wordings = [
        "take %s from %s",
        "knock %s off %s",
        "deduct %s out of %s",
        "%s fewer than %s",
        "lose %s of %s",
    ]
    for number, wording in enumerate(wordings, start=3):
        less = step(f"less{number}", "minus", a=50, b=number)
        agent.do(wording % (number, 50), plan=plan(less, answer=f"less{number}.result")).check()
    (name,) = learned(agent)
    assert len(stored(agent, name).phrasings) == 5
    assert [agent.do(wording % (4, 9)).outputs["answer"] for wording in wordings] == [5] * 5


def test_a_request_with_the_same_steps_is_recognised(make_agent):
    make_agent(planner="builtin").do("count the words in a.txt", save="words").check()
    match = make_agent().recall("how many words does b.txt have?")
    assert (match.command, match.inputs) == ("words", {"source": "b.txt"})
    assert make_agent().recall("how many lines does b.txt have?") is None


def test_a_planners_other_wordings_are_kept_if_they_are_safe(agent):
    agent.do("whisper hello", plan=echoing("hello", times=3)).check()
    others = ["call out [hi](text)", "call out something", "whisper [hi](text)", "[hi](text)"]
    steps = echoing("{{ text }}") | {"inputs": {"text": {"value": "hey"}}, "phrasings": others}
    agent.do("shout hey", plan=steps, save="shout").check()
    assert stored(agent, "shout").phrasings == ("shout [hey](text)", "call out [hi](text)")


def test_only_a_person_turns_a_constant_into_an_input(agent, person):
    agent.do("chant om", plan=echoing("om", times=3), save="chant").check()
    before = stored(agent, "chant")
    twin = agent.do("chant om 5 times", plan=echoing("om", times=5)).command
    assert twin != "chant" and stored(agent, "chant") == before
    agent.registry.forget(twin)
    assert person("yes").do("chant om 5 times", plan=echoing("om", times=5)).command == "chant"
    assert agent.do("chant ah 2 times").outputs == {"answer": "ahah"}
    assert agent.do("chant ah").outputs == {"answer": "ahahah"}


@pytest.mark.parametrize(("answer", "target"), [("yes", "diary.txt"), ("no", "log.txt")])
def test_an_edit_at_the_prompt_can_be_kept(agent, person, answer, target):
    agent.do(
        "jot hello", plan=plan(step("add", "file.append", path="log.txt", content="hello")), save="jot"
    ).check()
    person(answer, decisions=[Edit({"path": "diary.txt"}), Approve()]).do("jot bye").check()
    assert stored(agent, "jot").steps[0].arguments == {"path": target, "content": "{{ content }}"}


def test_every_saved_name_runs_and_recall_stays_sure(agent):
    agent.do("shout hey", plan=echoing("hey"), save="one").check()
    agent.do("shout ho", plan=echoing("ho"), save="two").check()
    for _ in range(2):
        assert agent.do("shout hi", save="three").command == "three"
    for name in ("one", "two", "three"):
        assert agent.run(name, {"text": "x"}).outputs == {"answer": "x"}
    assert agent.recall("shout yo").inputs == {"text": "yo"}


@pytest.mark.parametrize("name", ["one", "echo", "a.b"])
def test_a_name_that_cannot_be_had_is_refused_before_anything_runs(agent, folder, name):
    agent.do("shout hey", plan=echoing("hey"), save="one").check()
    result = agent.do("jot x", plan=plan(step("add", "file.write", path="log.txt", content="x")), save=name)
    assert result.status == "invalid" and not (folder / "log.txt").exists()


@pytest.mark.parametrize(
    ("answers", "names"),
    [(["yes"], ["shout"]), (["no"], []), ([], []), (["rename", "a.b", "yell"], ["yell"])],
)
def test_a_person_decides_whether_to_save_and_as_what(person, answers, names):
    agent = person(*answers)
    agent.do("shout hey", plan=echoing("hey")).check()
    assert learned(agent) == names


@pytest.mark.parametrize(
    ("first", "value", "derived", "other"),
    [
        ("wait 3 hours", "3", "180 minutes", "wait 4 hours"),
        ("bill 5 items", "5", "five in all", "bill 6 items"),
        ("raise by 300%", "300", "times 4", "raise by 500%"),
        ("greet Mary Ann", "Mary Ann", "dear Mary", "greet Bo Peep"),
        ("greet acme", "acme", "AcmeCorp", "greet zeta"),
    ],
)
def test_a_value_that_a_constant_was_derived_from_is_pinned(agent, first, value, derived, other):
    steps = step("a", "echo", text=value), step("b", "echo", text=derived)
    agent.do(first, plan=plan(*steps, answer="a.result ~ b.result")).check()
    assert agent.recall(first) and agent.recall(other) is None


def test_a_constant_that_only_looks_derived_pins_nothing(agent):
    agent.do("dock 400", plan=plan(step("less", "minus", a=400, b=4), answer="less.result")).check()
    assert agent.do("dock 600").outputs == {"answer": 596}
    steps = step("load", "file.read", path="a.txt"), step("say", "echo", text="Add a note {{ load.text }}")
    agent.do("annotate a.txt", plan=plan(*steps, answer="say.result")).check()
    assert agent.do("annotate b.txt").outputs == {"answer": "Add a note in b.txt\n"}


def test_equal_numbers_are_told_apart_only_by_their_neighbours(agent):
    def teach(request, first, second):
        steps = step("x", "minus", a=first[0], b=first[1]), step("y", "minus", a=second[0], b=second[1])
        agent.do(request, plan=plan(*steps, answer="[x.result, y.result]")).check()

    teach("compare 9 less 4 with 30 less 9", (9, 4), (30, 9))
    assert agent.do("compare 8 less 1 with 20 less 5").outputs == {"answer": [7, 15]}
    teach("knock 9 and 9 off 30", (30, 9), ("{{ x.result }}", 9))
    assert agent.recall("knock 1 and 2 off 30") is None


def test_nothing_is_put_inside_a_template_that_its_command_renders(agent):
    template = "Dear Ada, {% for n in names %}{{ n }}{% endfor %}"
    steps = (
        step("say", "echo", text="Ada"),
        step("load", "file.read", path="a.txt"),
        step("fill", "text.template", template=template, values={"names": "{{ load.lines }}"}),
    )
    agent.do('write to "Ada" from a.txt', plan=plan(*steps, answer="say.result ~ fill.text")).check()
    assert agent.do('write to "Ada" from b.txt').outputs == {"answer": "AdaDear Ada, in b.txt"}
    assert agent.recall('write to "Bo" from b.txt') is None


def test_todays_date_does_not_stay_in_such_a_template(agent, home):
    stamp = step("fill", "text.template", template=f"Made {date.today()}")
    agent.do("stamp it", plan=plan(stamp, answer="fill.text"), save="stamp").check()
    assert str(date.today()) not in (home / "commands/stamp.yaml").read_text()


def test_a_description_names_a_list_and_not_its_items(agent):
    pick = step("pick", "table.select", rows="{{ load.rows }}", columns=["vendor", "amount"])
    steps = plan(step("load", "table.read", path="march.csv"), pick, description="Pick vendor and amount")
    agent.do("pick vendor and amount of march.csv", plan=steps, save="pick").check()
    assert stored(agent, "pick").description == "Pick <columns>"


def test_a_column_with_an_everyday_name_is_an_input(agent, folder):
    (folder / "log.csv").write_text("date,hours\n2026-02-01,1\n2026-01-01,2\n")
    order = step("order", "table.sort", rows="{{ load.rows }}", column="date")
    agent.do("line up log.csv by date", plan=plan(step("load", "table.read", path="log.csv"), order)).check()
    assert agent.recall("line up log.csv by hours").inputs["column"] == "hours"


def test_a_timeout_during_a_replay_leaves_the_command_as_it_is(make_agent, home):
    @command(effect="read")
    def fetch(host: str) -> str:
        """Fetch a page."""
        if host == "slow":
            raise TimeoutError
        return host

    agent = make_agent(fetch, planner="builtin")
    agent.do("poll quick", plan=plan(step("get", "fetch", host="quick")), save="poll").check()
    before = (home / "commands/poll.yaml").read_text()
    assert agent.do("please poll slow").status == "failed"
    assert (home / "commands/poll.yaml").read_text() == before


def test_two_learned_commands_make_up_a_request_of_two_clauses(make_agent, folder):
    agent = make_agent(planner="builtin")
    copy = step("copy", "file.copy", source="a.txt", target="x.txt")
    agent.do("stash a.txt as x.txt", plan=plan(copy, answer="copy.path")).check()
    agent.do("bin x.txt", plan=plan(step("bin", "file.delete", path="x.txt"), answer="bin.path")).check()
    agent.do("stash b.txt as y.txt, then bin a.txt").check()
    assert (folder / "y.txt").exists() and not (folder / "a.txt").exists()


@pytest.mark.parametrize(
    ("first", "other", "answer"),
    [
        ("count the lines containing ERROR in a.txt", "grep WARN b.txt | wc -l", 0),
        (
            "read march.csv, keep the Taxigo rows, keep rows where amount is over 50, count them",
            "read april.csv, keep rows where amount is over 100, keep the Papyra rows, count them",
            1,
        ),
    ],
)
def test_the_same_steps_are_recognised_in_other_words_or_another_order(make_agent, first, other, answer):
    make_agent(planner="builtin").do(first).check()
    assert make_agent(planner="none").do(other).outputs == {"answer": answer}


def test_a_folder_that_the_request_calls_one_need_not_exist(agent, folder):
    copy = step("copy", "file.copy", source="a.txt", target="shelf/a.txt")
    agent.do("file a.txt in a new folder called shelf", plan=plan(copy)).check()
    agent.do("file b.txt in a new folder called attic").check()
    assert (folder / "attic/b.txt").exists()


@pytest.mark.parametrize("spelling", ["log_%Y%m%d", "%d/%m/%Y", "%A, %b %d", "%d %B"])
def test_today_is_no_constant_in_another_spelling_either(agent, home, spelling):
    today = date.today().strftime(spelling)
    agent.do("stamp the log", plan=echoing(today), save="stamp").check()
    assert today not in (home / "commands/stamp.yaml").read_text()


def test_a_column_beside_one_of_two_equal_numbers_does_not_tell_them_apart(agent):
    over = step("over", "table.filter", rows="{{ load.rows }}", column="amount", op=">", value=5)
    top = step("top", "table.take", rows="{{ over.rows }}", count=5)
    steps = plan(step("load", "table.read", path="march.csv"), over, top)
    agent.do("sample 5 amount figures of march.csv beyond 5", plan=steps).check()
    assert agent.recall("sample 3 amount figures of march.csv beyond 100") is None


def test_a_given_input_that_no_step_uses_is_not_required_later(make_agent, folder):
    (folder / "a.txt").write_text("one two\n")
    agent = make_agent(planner="builtin")
    agent.do("count the words in a.txt", {"language": "English"}, save="words").check()
    assert agent.do("count the words in a.txt").check().route == "recalled"


@pytest.mark.parametrize("save", [None, "words"])
def test_a_follow_up_is_never_recalled_by_its_words(make_agent, folder, monkeypatch, save):
    (folder / "a.txt").write_text("one two\n")
    steps = [
        model_server.step("r", "file.read", path="a.txt"),
        model_server.step("n", "text.count", content="{{ r.text }}", unit="words"),
    ]
    with model_server.ModelServer() as model:
        model.configure(monkeypatch)
        model.script(model_server.plan(steps[0]), model_server.plan(*steps))
        agent = make_agent(planner="model")
        agent.do("let me see a.txt", conversation="c").check()
        assert agent.do("how long is that", conversation="c", save=save).check().command == save
    assert agent.recall("how long is that") is None


def test_a_count_that_was_planned_as_text_is_learned_as_a_number(agent):
    steps = [
        step("r", "table.read", path="march.csv"),
        step("t", "table.take", rows="{{ r.rows }}", count="{{ n }}"),
    ]
    document = {"inputs": {"n": {"type": "string", "value": "2"}}, "steps": steps}
    agent.do("give me 2 rows of march.csv", plan=document, save="some").check()
    assert agent.run("some", {"source": "april.csv", "n": "abc"}).status == "invalid"


def test_a_folder_that_the_run_makes_is_an_input(make_agent, folder):
    (folder / "logs").mkdir()
    (folder / "logs" / "a.log").touch()
    agent = make_agent(standard=True)
    agent.do("copy every .log file in logs into a new folder called audit", save="keep").check()
    assert agent.do("copy every .log file in logs into a new folder called spare").check().route == "recalled"
    assert (folder / "spare" / "a.log").exists()
