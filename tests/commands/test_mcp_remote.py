import os
import socket
import subprocess

import httpx
import pytest
from conftest import PROGRAM
from mcp.shared.auth import OAuthClientInformationFull
from mcp_fixtures import configure
from mcp_http_server import HttpServer


def add(agent):
    return agent.run("notes.add", {"text": "milk"})


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_write_that_the_server_refused_was_not_made(home, make_agent, path):
    with HttpServer(path) as server:
        configure(home, notes={"url": server.url})
        agent = make_agent()
        for status in (401, 403, 404):
            server.faults["tools/call"] = [status]
            result = add(agent)
            assert (result.status, f"HTTP {status}" in result.error) == ("failed", True)
        assert agent.resume(result.run).status == "done"
        assert server.notes == ["milk"]


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_rate_limit_is_waited_out(home, make_agent, path):
    with HttpServer(path) as server:
        configure(home, notes={"url": server.url})
        agent = make_agent()
        server.faults = {"tools/list": [429], "tools/call": [429] * 3}
        assert (add(agent).status, server.notes) == ("done", ["milk"])
        server.faults = {"tools/call": [429] * 10}
        assert (add(agent).status, server.notes) == ("failed", ["milk"])


def test_a_write_whose_session_has_expired_was_not_made(home, make_agent):
    with HttpServer() as server:
        configure(home, notes={"url": server.url})
        # Only the older protocol has sessions, and the client falls back to it.
        server.faults = {"server/discover": [400] * 9, "tools/call": [404]}
        agent = make_agent()
        result = add(agent)
        assert (result.status, agent.resume(result.run).status, server.notes) == ("failed", "done", ["milk"])


def test_a_server_fault_leaves_a_write_unsure(home, make_agent):
    with HttpServer() as server:
        configure(home, notes={"url": server.url})
        server.faults["tools/call"] = [502]
        assert add(make_agent()).status == "unsure"


def log_in():
    """Run `mcp-login`, and be the browser."""
    words, env = [PROGRAM, "mcp-login", "notes"], os.environ | {"BROWSER": "true"}
    with subprocess.Popen(
        words, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as program:
        line = program.stderr.readline()
        assert "/authorize?" in line, line
        httpx.get(line.split()[-1], follow_redirects=True).raise_for_status()
        out, err = program.communicate(timeout=120)
    assert (program.returncode, out.split()) == (0, ["notes", "1"]), err


def test_a_login_is_private_masked_refreshed_and_revoked(home, make_agent, cli):
    with HttpServer(login=True) as server:
        configure(home, notes={"url": server.url})
        agent, accounts = make_agent(), server.accounts
        assert "mcp-login notes" in add(agent).error
        log_in()
        assert add(agent).outputs == {"result": "added with ‹secret:token›"}

        accounts.access.clear()
        assert (add(agent).status, len(accounts.issued), server.notes) == ("done", 4, ["milk"] * 2)
        files = [path for path in home.rglob("*") if path.is_file()]
        [store] = [f for f in files if any(token.encode() in f.read_bytes() for token in accounts.issued)]
        assert (store.stat().st_mode & 0o777, store.parent.stat().st_mode & 0o777) == (0o600, 0o700)

        assert cli("mcp-logout", "notes").code == 0
        assert (accounts.refresh, store.exists()) == ({}, False)
        assert "mcp-login notes" in add(agent).error


def test_an_app_that_was_registered_by_hand_logs_in_until_its_login_is_revoked(home, make_agent, cli):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        callback = f"http://127.0.0.1:{probe.getsockname()[1]}/callback"
    with HttpServer(login=True, registers=False) as server:
        configure(home, notes={"url": server.url})
        assert "[mcp.notes.oauth]" in cli("mcp-login", "notes").err
        app = {"client_id": "mine", "client_secret": "open-sesame"}
        server.accounts.clients["mine"] = OAuthClientInformationFull(
            redirect_uris=[callback], token_endpoint_auth_method="client_secret_post", **app
        )
        configure(
            home,
            notes={"url": server.url, "oauth": app | {"issuer": server.origin, "redirect_uri": callback}},
        )
        log_in()
        agent = make_agent()
        assert add(agent).status == "done"
        server.accounts.access.clear()
        server.accounts.refresh.clear()
        result = add(agent)
        assert (result.status, "mcp-login notes" in result.error, server.notes) == ("failed", True, ["milk"])


def test_a_login_needs_a_remote_server(home, cli):
    configure(home, notes={"command": "notes"})
    assert "`url`" in cli("mcp-login", "notes").err
    assert "Did you mean 'notes'" in cli("mcp-login", "note").err
