"""The reference servers: mcp-server-git and -time from PyPI, server-filesystem and -everything from npm."""

import os
import subprocess
import sys
import threading

import psutil
import pytest
from mcp_fixtures import configure, eventually
from model_server import ModelServer, plan, step
from programs import free_port, program

pytestmark = pytest.mark.integration

# server-everything takes a port but no host, and would listen on every interface.
ON_LOOPBACK = """const {Server} = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, port, "127.0.0.1", ...rest);
};"""

GUARDED = """import sys, uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response
server = MCPServer("guarded")
@server.tool()
def double(n: int) -> int:
    return 2 * n
inner = server.sse_app() if sys.argv[2] == "sse" else server.streamable_http_app()
async def app(scope, receive, send):
    let_in = scope["type"] != "http" or (b"authorization", b"Bearer open-sesame") in scope["headers"]
    await (inner if let_in else Response(status_code=401))(scope, receive, send)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")"""


@pytest.fixture
def listen():
    """Start a server, given its command line as a function of the port."""
    started = []

    def start(words):
        port = free_port()
        server = psutil.Popen(
            words(str(port)), env=os.environ | {"PORT": str(port)}, stdout=subprocess.DEVNULL
        )
        started.append(server)
        assert eventually(lambda: any(c.status == "LISTEN" for c in server.net_connections()), 60)
        return server, f"http://127.0.0.1:{port}"

    yield start
    for server in started:
        if server.poll() is None:
            server.kill()
            server.wait()


def git(folder, *words):
    return subprocess.check_output(["git", "-C", folder, *words], text=True)


def test_a_chore_that_spans_two_servers_is_learned_and_replayed(home, folder, make_agent, monkeypatch):
    git(folder, "init", "-q")
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.com")
    configure(
        home,
        fs={"command": program("mcp-server-filesystem"), "args": ["."]},
        git={"command": program("mcp-server-git")},
    )
    before = psutil.Process().children(recursive=True)
    steps = [
        step("write", "fs.write_file", path="{{ name }}", content="{{ note }}"),
        step("add", "git.git_add", repo_path=".", files=["{{ name }}"]),
        step("commit", "git.git_commit", repo_path=".", message="Add a note"),
    ]
    with ModelServer() as model:
        model.configure(monkeypatch)
        model.script(plan(*steps, inputs={"name": "shopping.txt", "note": "buy milk"}))
        make_agent().do('jot "buy milk" in shopping.txt and commit it', save="jot").check()

    replay = make_agent(planner="none").do('jot "sow the beans" in garden.txt and commit it').check()
    assert (replay.route, replay.command, replay.model["calls"]) == ("recalled", "jot", 0)
    assert git(folder, "show", "HEAD:garden.txt") == "sow the beans"
    assert git(folder, "rev-list", "--count", "HEAD") == "2\n"
    assert set(psutil.Process().children(recursive=True)) <= set(before)


def test_time(home, cli):
    configure(home, time={"command": program("mcp-server-time"), "trust_hints": True})
    zones = ["source_timezone=UTC", "target_timezone=Asia/Tokyo"]
    outputs = cli("run", "time.convert_time", "time=12:00", *zones, "--json").json["outputs"]
    assert "T21:00" in outputs["target"]["datetime"]
    wrong = cli("run", "time.get_current_time", "timezone=Nowhere")
    assert (wrong.code, "Nowhere" in wrong.err) == (1, True)


@pytest.mark.parametrize(("transport", "path"), [("stdio", ""), ("streamableHttp", "/mcp"), ("sse", "/sse")])
def test_everything(home, tmp_path, make_agent, listen, transport, path):
    everything = program("mcp-server-everything")
    if path:
        (tmp_path / "loopback.cjs").write_text(ON_LOOPBACK)
        server, url = listen(lambda _: ["node", "-r", tmp_path / "loopback.cjs", everything, transport])
    configure(home, all={"url": url + path} if path else {"command": everything, "args": ["stdio"]})
    agent = make_agent()
    assert "5" in agent.run("all.get-sum", {"a": "2", "b": 3}).check().outputs["text"]
    assert "temperature" in agent.run("all.get-structured-content", {"location": "Chicago"}).check().outputs
    assert agent.run("all.get-tiny-image").check().outputs["attachments"][0]["type"] == "image"
    if path:
        threading.Timer(3, server.kill).start()
        result = agent.run("all.trigger-long-running-operation", {"duration": 30, "steps": 1})
        assert (result.status, "did not finish" in result.error) == ("unsure", True)
        assert "no answer came" not in result.error


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_headers_carry_a_secret(home, make_agent, listen, monkeypatch, path):
    _, url = listen(lambda port: [sys.executable, "-c", GUARDED, port, path])
    configure(home, api={"url": f"{url}/{path}", "headers": {"Authorization": "Bearer {{ secrets.WEB }}"}})
    monkeypatch.setenv("COMMAND_AGENT_SECRET_WEB", "wrong-key")
    assert "401" in make_agent().run("api.double", {"n": 4}).error
    monkeypatch.setenv("COMMAND_AGENT_SECRET_WEB", "open-sesame")
    assert make_agent().run("api.double", {"n": 4}).check().outputs == {"result": 8}
