import json
import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import pytest
from conftest import PROGRAM, SAMPLES, ScriptedChannel
from effects import Plans, call
from model_server import ModelServer, plan, step
from serve_fixtures import TOKEN, eventually, serving

from command_agent import CommandRegistry, PlanningAgent, UnattendedChannel, command
from command_agent.core.channel import Approve, Reject
from command_agent.core.errors import Unsure
from command_agent.serve.desk import MAX_CONVERSATIONS
from command_agent.serve.guard import MAX_BODY_BYTES

GREET = """\
format: 1
inputs:
  who: {type: string}
steps:
  - id: first
    run: note
    with: {text: "hello {{ who }}"}
"""


@pytest.fixture
def agent(make_agent, effects):
    return make_agent(*effects.commands, channel=UnattendedChannel())


@pytest.fixture
def client(agent):
    with serving(agent) as client:
        yield client


def run(client, name, **inputs):
    return client.post("/run", json={"command": name, "inputs": inputs}).json()


def reply(client, prompt, action="approve", **more):
    return client.post(f"/approvals/{prompt['id']}", json={"action": action, **more})


def answer(client, outcome, text):
    return reply(client, outcome["prompt"], "answer", text=text).json()


def say(client, request, conversation="chat", **more):
    return client.post("/do", json={"request": request, "conversation": conversation, **more}).json()


@pytest.fixture
def costs(folder):
    (folder / "costs.csv").write_text("item,amount\ndesk,500\npen,2\nlamp,400\n")


def test_every_route_needs_the_token(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/api/do", "/api/run", "/api/commands", "/api/runs", "/api/approvals", "/api/events"} <= set(
        paths
    )
    for path, methods in paths.items():
        for method in methods:
            refused = client.request(
                method, path.removeprefix("/api"), headers={"Authorization": "Bearer no"}
            )
            assert refused.status_code == 401, path


@pytest.mark.parametrize(
    "headers",
    [{"Host": "example.test"}, {"Host": "localhost.example.test"}, {"Origin": "http://127.0.0.1:1"}],
)
def test_other_hosts_and_origins_are_refused(client, headers):
    assert client.get("/runs", headers=headers).status_code == 403


def test_the_page_needs_no_token_and_allows_no_outside_script(client):
    page = httpx.get(client.base_url.join("/"))
    assert "command-agent" in page.text
    assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]


def test_large_bodies_are_refused_whole_or_chunked(client):
    body, headers = b" " * (MAX_BODY_BYTES + 1), {"Content-Type": "application/json"}
    assert client.post("/do", content=body, headers=headers).status_code == 413
    assert client.post("/do", content=iter([body[:99], body[99:]]), headers=headers).status_code == 413


@pytest.mark.parametrize(
    "body", [b"{", b"[" * 100_000, b'{"command": 1}', b'{"command": "note", "allow": ["note"]}']
)
def test_bad_bodies_get_a_message(client, body):
    refused = client.post("/run", content=body, headers={"Content-Type": "application/json"})
    assert refused.status_code in (400, 422) and refused.json()["error"]


@pytest.mark.parametrize("value", ["NaN", '"\\ud800"', "[" * 500 + "]" * 500])
def test_values_that_no_run_could_keep_are_refused(client, value):
    body = f'{{"command": "echo", "inputs": {{"a": {value}}}}}'
    assert client.post("/run", content=body, headers={"Content-Type": "application/json"}).status_code == 422


def test_an_approval_covers_one_call_once(client, store, effects):
    store("twice", steps=[call("a", "note", text="same"), call("b", "note", text="same")])
    first = run(client, "twice")["prompt"]
    assert (first["command"], first["arguments"], effects.made) == ("note", {"text": "same"}, [])
    with ThreadPoolExecutor() as pool:
        codes = sorted(pool.map(lambda _: reply(client, first).status_code, range(4)))
    assert (codes, effects.made) == ([200, 409, 409, 409], ["same"])
    [second] = client.get("/approvals").json()
    assert reply(client, second).json()["status"] == "done"
    assert (effects.made, client.get("/approvals").json()) == (["same", "same"], [])


def test_an_approval_of_a_diff_that_is_out_of_date_asks_again(client, folder):
    (folder / "doc.txt").write_text("a\n")
    first = run(client, "file.write", path="doc.txt", content="b\n")["prompt"]
    (folder / "doc.txt").write_text("a\nmore work\n")
    second = reply(client, first).json()["prompt"]
    assert ("-more work" in second["preview"], "changed" in second["problem"]) == (True, True)
    assert (folder / "doc.txt").read_text() == "a\nmore work\n"
    assert reply(client, second).json()["status"] == "done"


def test_an_approval_survives_a_restart(agent, effects):
    with serving(agent) as client:
        prompt = run(client, "note", text="kept")["prompt"]
    with serving(agent) as client:
        assert reply(client, prompt).json()["status"] == "done"
    assert effects.made == ["kept"]


def test_a_run_left_by_the_command_line_can_be_approved(client, cli, folder):
    assert cli("run", "file.write", "path=a.txt", "content=hi").code == 4
    [prompt] = client.get("/approvals").json()
    assert "hi" in prompt["preview"] and not (folder / "a.txt").exists()
    assert reply(client, prompt).json()["status"] == "done"
    assert (folder / "a.txt").read_text().strip() == "hi"


def test_a_run_refused_elsewhere_cannot_be_approved(client, make_agent, effects):
    waiting = run(client, "note", text="no")
    make_agent(*effects.commands, channel=ScriptedChannel([Reject()])).resume(waiting["run"])
    assert (reply(client, waiting["prompt"]).status_code, effects.made) == (409, [])


def test_looking_never_writes_even_under_a_newer_always_rule(client, agent, make_agent, effects):
    old = agent.run("note", {"text": "old"})
    make_agent(*effects.commands, channel=ScriptedChannel([Approve(always=True)])).run(
        "note", {"text": "new"}
    )
    client.get("/approvals")
    assert (client.get(f"/runs/{old.run}").json()["status"], effects.made) == ("waiting", ["new"])


def test_an_edit_is_shown_again_and_voids_the_old_approval(client, effects):
    before = run(client, "note", text="draft")["prompt"]
    faulty = reply(client, before, "edit", changes={"txet": "x"}).json()["prompt"]
    assert "txet" in faulty["problem"]
    after = reply(client, faulty, "edit", changes={"text": "final"}).json()["prompt"]
    assert (after["arguments"], reply(client, before).status_code) == ({"text": "final"}, 409)
    reply(client, after)
    assert effects.made == ["final"]


def test_feedback_reaches_the_planner(make_agent, effects):
    planner = Plans(*({"steps": [call("a", "note", text=text)]} for text in ("long", "short")))
    with serving(make_agent(*effects.commands, planner=planner)) as client:
        first = client.post("/do", json={"request": "jot it down", "save": False}).json()
        second = reply(client, first["prompt"], "reject", text="shorter").json()
        assert second["prompt"]["arguments"] == {"text": "short"} and "shorter" in planner.tasks[1].setback
        assert reply(client, second["prompt"], "reject").json()["status"] == "refused"
    assert effects.made == []


def test_the_same_question_twice_takes_two_answers(client, store):
    steps = [call(id, "human.ask", question="Which?", choices=["a", "b"]) for id in ("x", "y")]
    store("pick", steps=steps, outputs={"both": "{{ x.result }}{{ y.result }}"})
    first = run(client, "pick")
    assert reply(client, first["prompt"], "answer", text="c").status_code == 400
    assert reply(client, first["prompt"]).status_code == 400
    assert answer(client, answer(client, first, "b"), "a")["outputs"] == {"both": "ba"}


def test_a_missing_input_is_asked_for(client, store):
    store("greet", GREET)
    assert answer(client, run(client, "greet"), "Ada")["prompt"]["arguments"] == {"text": "hello Ada"}


@pytest.mark.parametrize("restart", [False, True])
def test_a_secret_is_never_shown_and_is_asked_for_after_a_restart(agent, store, effects, restart):
    store("greet", GREET.replace("{type: string}", "{type: string, secret: true}"))
    with serving(agent) as first, serving(agent) as second:
        outcome = run(first, "greet", who="hunter2-hunter2")
        client = second if restart else first
        if restart:
            [asked] = client.get("/approvals").json()
            assert asked["secret"]
            outcome = answer(client, {"prompt": asked}, "hunter2-hunter2")
        done = reply(client, outcome["prompt"]).json()
        assert "hunter2" not in json.dumps([outcome, done, client.get(f"/runs/{done['run']}").json()])
    assert effects.made == ["hello hunter2-hunter2"]


def test_a_planned_run_is_saved_and_then_recalled(client, folder):
    for month in ("march", "april"):
        shutil.copy(SAMPLES / "expenses" / f"{month}.csv", folder)
    request = "read {0}.csv, total amount by category, write it to {0}.md"
    planned = client.post("/do", json={"request": request.format("march"), "conversation": "c"}).json()
    done = reply(client, planned["prompt"]).json()
    assert (done["status"], done["command"]) == ("done", None)
    assert answer(client, answer(client, done, "rename"), "totals")["command"] == "totals"
    again = client.post("/do", json={"request": request.format("april")}).json()
    assert (again["route"], again["command"]) == ("recalled", "totals")
    [kept] = client.get("/runs", params={"conversation": "c"}).json()
    assert (kept["run"], kept["command"], kept["status"]) == (done["run"], "totals", "done")
    assert client.get(f"/runs/{done['run']}").json()["calls"][0]["output"]["rows"][0]["item"] == "hotel"


def test_an_unsure_write_is_settled_and_not_repeated(make_agent):
    tries = []

    @command
    def pay() -> str:
        """Pay."""
        tries.append(1)
        raise Unsure("The line dropped.")

    with serving(make_agent(pay)) as client:
        unsure = reply(client, run(client, "pay")["prompt"]).json()
        resume = f"/runs/{unsure['run']}/resume"
        assert (unsure["status"], client.post(resume, json={}).json()["status"]) == ("unsure", "unsure")
        assert (client.post(resume, json={"settle": "skip"}).json()["status"], tries) == ("done", [1])


def test_events_arrive_while_a_step_runs(make_agent):
    seen = threading.Event()

    @command(effect="read")
    def slow() -> bool:
        """Wait to be seen."""
        return seen.wait(60)

    with (
        serving(make_agent(slow)) as client,
        client.stream("GET", "/events") as stream,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(client.post, "/run", json={"command": "slow", "tag": "mine"})
        events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        assert next(event for event in events if event["type"] == "step_started")["tag"] == "mine"
        seen.set()
        assert next(events)["output"] == {"result": True}


def test_saving_checks_and_overwrites_nothing_unasked(client, home):
    def save(text, **more):
        return client.put("/commands/greet", json={"text": text, **more})

    faulty = save(GREET.replace("run: note", "run: noet"))
    assert (faulty.status_code, faulty.json()["line"]) == (400, 6)
    assert not (home / "commands" / "greet.yaml").exists()
    assert save(GREET).json()["flow"]["edges"][0]["reference"] == "who"
    changed = GREET.replace("hello", "hi")
    assert save(changed).status_code == 409
    assert [v["text"] for v in save(changed, replaces=1).json()["versions"]] == [GREET, changed]
    assert save(GREET, replaces=1).json()["version"] == 2
    assert run(client, "greet", who="Ada")["status"] == "waiting"


@pytest.mark.parametrize("name", ["note", "a.b", ".hidden"])
def test_a_name_that_cannot_be_stored_is_refused(client, name):
    assert client.put(f"/commands/{name}", json={"text": GREET}).status_code == 400


def test_a_broken_file_can_be_opened(client, store):
    store("greet", GREET + "colour: red\n")
    assert client.get("/commands/greet").json()["problem"]["line"] == 8
    assert [client.get(path).status_code for path in ("/commands/nothing", "/runs/nothing")] == [404, 404]


def test_the_program_prints_a_link_and_stops_with_a_reader_attached():
    with subprocess.Popen(
        [PROGRAM, "serve", "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address, token = server.stdout.readline().strip().split("#token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.stream("GET", f"{address}api/events", headers=headers, timeout=60) as stream:
                assert (stream.status_code, address[:17]) == (200, "http://127.0.0.1:")
                os.kill(server.pid, signal.SIGTERM)
                eventually(lambda: server.poll() is not None)
            assert server.returncode == 0 and "Traceback" not in server.stderr.read()
        finally:
            server.kill()


def test_a_weak_token_a_planted_token_and_a_taken_port_are_explained(client, cli, folder):
    assert "16 or more" in cli("serve", env={"COMMAND_AGENT_SERVE_TOKEN": "short"}).err
    assert "--port" in cli("serve", "--port", client.base_url.port).err
    (folder / ".env").write_text(f"COMMAND_AGENT_SERVE_TOKEN={TOKEN}")
    assert "Anyone can leave" in cli("serve").err


def test_each_approval_in_a_parallel_loop_makes_its_own_call(client, store, effects):
    items = list("abcdefgh")
    store("many", steps=[call("each", "note", text="{{ item }}") | {"for_each": items, "parallel": 4}])
    outcome, approved = run(client, "many"), []
    for _ in items:
        approved.append(outcome["prompt"]["arguments"]["text"])
        outcome = reply(client, outcome["prompt"]).json()
        assert effects.made == approved
    assert outcome["status"] == "done"


@pytest.mark.parametrize("parallel", [1, 4])
def test_one_answer_covers_a_loop_but_for_the_items_left_out(client, store, effects, parallel):
    store(
        "many",
        steps=[call("each", "note", text="{{ item }}") | {"for_each": [*"abcde"], "parallel": parallel}],
    )
    prompt = run(client, "many")["prompt"]
    ids = [row["id"] for row in prompt["loop"]]
    assert reply(client, prompt, calls=["other"]).status_code == 400
    outcome = reply(client, prompt, calls=ids[1:], leave_out=ids[:1]).json()
    assert (outcome["status"], sorted(effects.made)) == ("done", [*"bcde"])


def test_a_write_by_an_agent_that_was_handed_the_request_is_one_approval(make_agent, effects, home):
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "scribe.yaml").write_text("description: Takes notes\ncommands: [note]\n")
    agent = make_agent(*effects.commands, planner=Plans({"steps": [call("a", "note", text="x")]}))
    with serving(agent) as client:
        assert client.get("/agents").json() == [{"name": "scribe", "description": "Takes notes"}]
        waiting = run(client, "agent.ask", agent="scribe", request="jot it down")
    with serving(agent) as client:
        [prompt] = client.get("/approvals").json()
        assert (prompt["run"], prompt["command"]) == (waiting["run"], "note")
        assert (reply(client, prompt).json()["status"], effects.made) == ("done", ["x"])


def test_an_export_of_one_command_can_be_uploaded(client, store, cli):
    store("greet", GREET.replace("run: note", "run: human.ask").replace("text:", "question:"))
    assert client.put("/commands/copy", json={"text": cli("export", "greet").out}).json()["name"] == "copy"


@pytest.mark.parametrize("restart", [False, True])
def test_follow_ups_build_on_the_last_result(agent, folder, costs, restart):
    with serving(agent) as first, serving(agent) as second:
        say(first, "keep the rows of costs.csv where amount is over 300")
        assert say(first, "now sort that by amount", "another")["status"] == "declined"
        assert say(first, "now sort that by amount", save="x")["command"] == "x"
        waiting = say(first, "save it as top.csv")
        client = second if restart else first
        assert reply(client, waiting["prompt"]).json()["status"] == "done"
        assert (folder / "top.csv").read_text().split() == ["item,amount", "lamp,400", "desk,500"]
        counted = say(client, "count the rows of that")
    assert list(counted["outputs"].values()) == [2]
    assert [step.run for step in agent.registry.require("x").definition.steps][-1] == "table.sort"


def test_a_result_that_was_undone_is_not_used_and_one_finished_elsewhere_is(client, cli, costs):
    request = "keep the rows of costs.csv where amount is over 300 and save them as top.csv"
    done = reply(client, say(client, request)["prompt"]).json()
    assert cli("undo", done["run"], "--yes").code == 0
    assert say(client, "sort that by amount")["status"] == "declined"
    say(client, "read costs.csv")
    assert cli("resume", say(client, request)["run"], "--yes").code == 0
    assert list(say(client, "count the rows of that")["outputs"].values()) == [2]


def test_only_recent_conversations_keep_a_result_that_is_too_large_to_store(client, costs, folder):
    (folder / "large.csv").write_text("amount\n" + "1\n" * 5_001)
    say(client, "read large.csv", "large", save=False)
    for number in range(MAX_CONVERSATIONS + 1):
        say(client, "read costs.csv", str(number), save=False)
    lost, kept = (say(client, "sort that by amount", name) for name in ("large", "0"))
    assert (lost["status"], kept["status"]) == ("declined", "done")
    assert "too large" in lost["messages"][0]["content"]


def test_same_for_and_saving_several_turns(agent, costs, folder):
    (folder / "more.csv").write_text("item,amount\nsofa,900\n")
    with serving(agent) as client:
        say(client, "keep the rows of costs.csv where amount is over 300", "c", save=False)
        say(client, "count the rows of that", "c", save=False)
    with serving(agent) as client:
        assert list(say(client, "same for more.csv", "c", save=False)["outputs"].values()) == [1]
        asked = client.post("/save", json={"conversation": "c"}).json()
        assert answer(client, answer(client, asked, "rename"), "big")["command"] == "big"
    assert list(
        agent.run("big", {"source": "costs.csv", "column": "amount", "threshold": 1}).outputs.values()
    ) == [3]


def test_a_waiting_run_is_shown_without_running_it(agent, store):
    store("job", steps=[call("a", "echo", text="x"), call("b", "note", text="y")])
    waiting, events = agent.run("job"), []
    agent.executor.listeners.append(events.append)
    with serving(agent) as client:
        [prompt] = client.get("/approvals").json()
    assert (prompt["run"], prompt["arguments"], events) == (waiting.run, {"text": "y"}, [])


def test_a_deleted_conversation_takes_its_runs_but_not_one_that_waits(client, cli, costs):
    say(client, "read costs.csv", "c", save=False)
    waiting = say(client, "save it as all.csv", "c")
    assert waiting["run"] in cli("conversations", "--delete", "c").err
    assert [run["run"] for run in client.get("/runs").json()] == [waiting["run"]]


def test_earlier_results_and_their_secrets_last_through_feedback(make_agent, effects, home):
    first = {
        "inputs": {"pin": {"secret": True}},
        "steps": [call("a", "echo", text="pin {{ pin }}"), call("b", "echo", text="other")],
    }
    planner = Plans(first, *({"steps": [call("c", "note", text=f"{{{{ {id}.text }}}}")]} for id in "baa"))
    with serving(make_agent(*effects.commands, planner=planner)) as client:
        seen = [say(client, "fetch both", inputs={"pin": "hunter2-hunter2"}, save=False)]
        seen += [reply(client, seen[0]["prompt"]).json(), say(client, "jot that down")]
        seen.append(reply(client, seen[-1]["prompt"], "reject", text="the first").json())
        seen.append(reply(client, seen[-1]["prompt"]).json())
        seen += [say(client, "jot it once more"), client.get(f"/runs/{seen[-1]['run']}").json()]
    assert effects.made == ["pin hunter2-hunter2"] and "hunter2" not in json.dumps(seen)
    assert not any(b"hunter2" in path.read_bytes() for path in (home / "journal").glob("runs*"))


def test_always_stops_covering_a_chat_once_the_model_has_seen_a_preview(
    client, make_agent, effects, costs, monkeypatch
):
    always = ScriptedChannel([Approve(always=True)])
    make_agent(*effects.commands, channel=always).run("note", {"text": "a"})
    look, read = plan(action="preview", message="costs.csv"), step("read", "table.read", path="costs.csv")
    note = plan(step("jot", "note", text="b"))
    with ModelServer(look, plan(read), note, note) as server:
        server.configure(monkeypatch)
        say(client, "peek at costs.csv", save=False)
        assert say(client, "jot something", save=False)["status"] == "waiting"
        assert say(client, "jot something", "another", save=False)["status"] == "done"


def test_files_go_in_and_out_and_nothing_is_replaced_unasked(client, folder):
    large = b"x" * (MAX_BODY_BYTES + 1)
    assert client.put("/files/a é.svg", content=large).status_code == 200
    assert client.put("/files/a é.svg", content=b"new").status_code == 409
    taken = client.get("/files/a é.svg")
    assert (taken.content, taken.headers["content-type"]) == (large, "application/octet-stream")
    assert client.put("/files/a é.svg?replace=true", content=b"new").status_code == 200
    assert [path.read_bytes() for path in folder.iterdir()] == [b"new"]
    assert [client.put(f"/files/{name}", content=b"").status_code for name in ("no/a", "x" * 300)] == [
        400
    ] * 2


def test_files_are_limited_in_size(client, folder, monkeypatch):
    for module in ("files", "guard"):
        monkeypatch.setattr(f"command_agent.serve.{module}.MAX_FILE_BYTES", 3)
    (folder / "old").write_text("1234")
    assert "over the limit" in client.get("/files/old").json()["error"]
    assert [client.put("/files/new", content=c).status_code for c in (b"1234", iter([b"12", b"34"]))] == [
        413
    ] * 2
    assert not (folder / "new").exists()


def test_files_stay_inside_the_working_folder_and_out_of_hidden_places(folder):
    outside = folder.parent / "outside.txt"
    for path in (outside, folder / ".env", folder / "state" / "notes", folder / "sub" / "fine.txt"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("# kept")
    (folder / "link.txt").symlink_to(outside)
    (folder / "env.txt").symlink_to(".env")
    (folder / "up").symlink_to(folder.parent)
    names = [
        "../outside.txt",
        str(outside),
        ".env",
        "state/notes",
        "link.txt",
        "env.txt",
        "up/outside.txt",
        "\0",
    ]
    with serving(PlanningAgent(CommandRegistry(folder / "state"), UnattendedChannel())) as client:
        assert client.get("/files").json() == ["sub/fine.txt"]
        for address in (f"/files/{quote(name, safe='')}" for name in names):
            assert client.get(address).status_code == 404, address
            assert client.put(f"{address}?replace=true", content=b"lost").status_code == 400, address
    assert outside.read_text() == (folder / ".env").read_text() == "# kept"


def test_an_edited_table_keeps_its_decimal_places(client, store, folder):
    (folder / "t.csv").write_text("kind,amount\na,1000.20\na,3.50\nb,2.00\n")
    total = call("b", "table.group", rows="{{ a.rows }}", by="kind", function="sum", column="amount")
    write = call("c", "table.write", rows="{{ b.rows }}", path="out.csv")
    store("job", steps=[call("a", "table.read", path="t.csv"), total, write])
    prompt = run(client, "job")["prompt"]
    first, second = prompt["arguments"]["rows"]
    reply(
        client,
        reply(client, prompt, "edit", changes={"rows": [first, second | {"kind": "c"}]}).json()["prompt"],
    )
    assert (folder / "out.csv").read_text().split()[1:] == ["a,1003.70", "c,2.00"]
