import os
import socket
import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from conftest import ScriptedChannel
from standard import step

from command_agent.commands import mail

pytest_plugins = ["standard"]

REPORT = {"to": "bo@example.com", "subject": "Report", "body": "Hello"}


class Inbox:
    def __init__(self):
        self.mails, self.answer = [], "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        if self.answer is None:
            server.transport.abort()
        return self.answer or "250 Too late"


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Start a mail server that wants a login: with STARTTLS, with TLS from the start, or with neither."""
    controllers = []

    def start(security="starttls", password="correct-horse-9", **more):
        authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = {
            "starttls": {"tls_context": tls, "require_starttls": True, "auth_required": True},
            "tls": {"ssl_context": tls, "auth_require_tls": False},
            "none": {"auth_require_tls": False},
        }[security] | more

        def check(server, session, envelope, mechanism, given):
            return AuthResult(success=tuple(given) == (b"ann@example.com", b"correct-horse-9"), handled=False)

        controllers.append(Controller(inbox := Inbox(), "127.0.0.1", port, authenticator=check, **options))
        controllers[-1].start()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv(mail.URL, f"smtp{'s' * (security == 'tls')}://ann%40example.com@127.0.0.1:{port}")
        monkeypatch.setenv(mail.PASSWORD, password)
        return inbox

    yield start
    for controller in controllers:
        controller.stop()


@pytest.fixture
def send(make_agent):
    def run(channel=None, **changes):
        plan = {"steps": [{"id": "send", "run": "mail.send", "with": REPORT | changes}]}
        return make_agent(channel=channel).do("a chore", plan=plan, save=False)

    return run


@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
def test_a_mail_arrives_whole(serve, send, folder, security):
    inbox = serve(security)
    (folder / "März.csv").write_bytes(b"a\n\xff\n")
    to = ["Bö <bo@example.com>", "cy@example.com"]
    result = send(
        to=to, cc="di@example.com", subject="Für März", body="5 €\n.\nend", attachments=["März.csv"]
    )
    assert result.error is None
    [(recipients, message)] = inbox.mails
    [attached] = message.iter_attachments()
    assert recipients == ["bo@example.com", "cy@example.com", "di@example.com"]
    assert (message["From"], message["Subject"]) == ("ann@example.com", "Für März")
    assert message.get_body().get_content().splitlines() == ["5 €", ".", "end"]
    assert (attached.get_filename(), attached.get_payload(decode=True)) == ("März.csv", b"a\n\xff\n")


def test_it_is_shown_first_and_sent_by_a_plain_request(serve, send, make_agent):
    inbox, channel = serve(), ScriptedChannel()
    assert (send(channel).status, inbox.mails) == ("waiting", [])
    assert "To: bo@example.com\nSubject: Report" in channel.proposals[0].preview()
    result = make_agent().do('email "All done" to "bo@example.com" with the subject "Stock"')
    assert (result.error, inbox.mails[0][1]["Subject"]) == (None, "Stock")


@pytest.mark.parametrize(
    "changes",
    [
        {"subject": "Hi\r\nBcc: eve@example.com"},
        {"subject": "=?utf-8?q?Hi=0ABcc:_eve@example.com?="},
        {"to": "bo@example.com\nBcc: eve@example.com"},
        {"to": "bo"},
        {"to": []},
        {"attachments": ["missing.pdf"]},
    ],
)
def test_bad_values_are_refused_before_the_approval(serve, send, changes):
    inbox, channel = serve("none"), ScriptedChannel()
    assert send(channel, **changes).status in ("failed", "invalid")
    assert (inbox.mails, channel.proposals) == ([], [])


def test_one_refused_address_stops_it_for_all(serve, send):
    inbox = serve()
    result = send(to=["bo@example.com", "nobody@example.com"])
    assert (result.status, "refused nobody@example.com" in result.error, inbox.mails) == ("failed", True, [])


def test_a_refusal_is_failed_and_no_answer_is_unsure(serve, send, make_agent):
    inbox = serve()
    inbox.answer = "554 Spam"
    assert send().status == "failed"
    inbox.answer = None
    result = send()
    assert (result.status, "Check whether bo@example.com got 'Report'" in result.error) == ("unsure", True)
    assert (make_agent().resume(result.run).status, len(inbox.mails)) == ("unsure", 2)


def test_nothing_goes_out_without_trusted_tls_and_a_login(serve, send, monkeypatch):
    inbox = serve(password="wrong-horse-9")
    assert "did not accept the login (5.7.8" in send().error
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "CERTIFICATE_VERIFY_FAILED" in send().error
    unencrypted = serve("none")
    monkeypatch.setattr(mail, "_LOCAL", ())
    assert "STARTTLS" in send().error
    assert inbox.mails == unencrypted.mails == []


def test_a_mail_over_the_servers_limit_is_refused_before_it_is_sent(serve, send):
    inbox = serve(data_size_limit=2_000)
    result = send(body="word\n" * 1_000)
    assert (result.status, "refused ann@example.com (552" in result.error, inbox.mails) == (
        "failed",
        True,
        [],
    )


def test_the_port_for_tls_gets_tls_whatever_the_scheme(serve, send, monkeypatch):
    inbox = serve("tls")
    monkeypatch.setenv(mail.URL, url := os.environ[mail.URL].replace("smtps:", "smtp:"))
    monkeypatch.setattr(mail, "TLS_PORT", int(url.rpartition(":")[2]))
    assert (send().error, len(inbox.mails)) == (None, 1)


def test_an_unset_server_names_the_setting(chain):
    assert mail.URL in chain(step("mail.send", **REPORT))
