"""Sending mail through the user's own SMTP server."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TypedDict
from urllib.parse import SplitResult, unquote, urlsplit

from command_agent.commands.files.content import read_bytes
from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed, Unavailable, Unsure
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile, Keywords
from command_agent.core.pack import Pack
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json

if TYPE_CHECKING:
    from email.headerregistry import Address
    from email.message import EmailMessage
    from smtplib import SMTP

URL, PASSWORD = "COMMAND_AGENT_SMTP_URL", "COMMAND_AGENT_SMTP_PASSWORD"
SENDER = "COMMAND_AGENT_MAIL_FROM"
MAX_RECIPIENTS, MAX_ATTACHED_BYTES, TIMEOUT = 100, 25_000_000, 120
TLS_PORT = 465

_LOCAL = ("localhost", "127.0.0.1", "::1")
_CONTROL = lazy_compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")

Recipients = Annotated[str | list[str], Keywords({"format": "email"})]


class Sent(TypedDict):
    id: str


def _one_line(what: str, text: str) -> str:
    """The text, unless it has a line break, which would start a header. One can hide in =?…?= too."""
    from email.policy import default

    if _CONTROL.search(text) or _CONTROL.search(str(default.header_factory("subject", text))):
        raise Failed(f"{what} holds a line break or a control character. Keep it to one line.")
    return text


def _addresses(what: str, given: str | list[str] | None) -> list["Address"]:
    from email.headerregistry import Address
    from email.policy import default

    found = []
    for text in filter(str.strip, [given] if isinstance(given, str) else given or []):
        try:
            header = default.header_factory("to", _one_line(what, text.strip()).replace(";", ",").rstrip(","))
            if header.defects and not all("period in" in str(d) for d in header.defects):
                raise ValueError
            for each in header.addresses:
                found.append(Address(each.display_name, each.username, each.domain.encode("idna").decode()))
        except (ValueError, IndexError, AttributeError):
            raise Failed(f"{what}: {text!r} is not a mail address, such as ann@example.com.") from None
    return found


def _server() -> tuple[SplitResult, str | None]:
    text, password = current_context().settings.endpoint(URL, PASSWORD)
    with suppress(ValueError):
        if (url := urlsplit(text or "")).scheme in ("smtp", "smtps") and url.hostname and url.port != 0:
            return url, password or unquote(url.password or "")
    raise Failed(f"Set {URL} to your mail server, such as smtp://ann%40example.com@mail.example.com:587.")


def _message(arguments: Json) -> "EmailMessage":
    import mimetypes
    from email.message import EmailMessage
    from email.policy import SMTP

    context, login = current_context(), unquote(_server()[0].username or "")
    sender = _addresses(SENDER, context.settings.get(SENDER) or (login if "@" in login else ""))
    if len(sender) != 1:
        raise Failed(f"Set {SENDER} to the address that mail is sent from.")
    to, cc = _addresses("to", arguments["to"]), _addresses("cc", arguments.get("cc"))
    if not to or len(to) + len(cc) > MAX_RECIPIENTS:
        raise Failed(f"A mail goes to between 1 and {MAX_RECIPIENTS} addresses. Check `to`.")
    message, size = EmailMessage(SMTP.clone(cte_type="7bit")), 0
    message["From"], message["To"] = sender, to
    if cc:
        message["Cc"] = cc
    message["Subject"] = _one_line("The subject", arguments["subject"].strip())
    message.set_content(arguments["body"])
    for file in map(context.path, arguments.get("attachments") or ()):
        if (size := size + len(content := read_bytes(file))) > MAX_ATTACHED_BYTES:
            raise Failed(f"The attachments are over {MAX_ATTACHED_BYTES // 10**6} MB. Send fewer.")
        kind, packed = mimetypes.guess_type(file.name)
        opaque = not kind or packed or kind.startswith("message/")
        main, sub = ("application", "octet-stream") if opaque else str(kind).split("/")
        message.add_attachment(content, main, sub, filename=_one_line("An attachment's name", file.name))
    return message


def _preview(arguments: Json) -> str:
    message = _message(arguments)
    lines = [f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Subject") if message[name]]
    for path in arguments.get("attachments") or ():
        lines.append(f"Attached: {path} ({current_context().path(path).stat().st_size:,} bytes)")
    return "\n".join([*lines, f"Through: {_server()[0].hostname}", "", arguments["body"]])


def _cautions(arguments: Json) -> list[str]:
    """Refuse a mail that cannot be sent, before the approval. There are never any cautions."""
    _message(arguments)
    return []


@command(
    name="mail.send",
    preview=_preview,
    cautions=_cautions,
    keeps=lambda arguments: arguments.get("attachments") or [],
    phrasings=['(mail|email|send) ["All done"](body) to ["ADDRESS"](to) with subject ["Report"](subject)'],
)
def send(
    context: Context,
    to: Recipients,
    subject: str,
    body: str,
    attachments: list[ExistingFile] | None = None,
    cc: Recipients | None = None,
) -> Sent:
    """Send an email of plain text, with files attached."""
    import smtplib
    from email.utils import formatdate, make_msgid

    message = _message({"to": to, "subject": subject, "body": body, "attachments": attachments, "cc": cc})
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=message["From"].addresses[0].domain)
    content, client = message.as_bytes(), _connect()
    try:
        _send_envelope(client, message, len(content))
        try:
            code, reply = client.data(content)
        except smtplib.SMTPDataError as error:
            raise _refusal("the mail", error.smtp_code, error.smtp_error) from None
        except OSError as error:
            raise Unsure(_no_answer(message, error)) from None
        if code != 250:
            raise (
                _refusal("the mail", code, reply) if 400 <= code < 600 else Unsure(_no_answer(message, reply))
            )
    finally:
        with suppress(OSError):
            client.quit()
        client.close()
    return {"id": str(message["Message-ID"])}


def _connect() -> "SMTP":
    """An encrypted, logged-in connection. Only a server on this machine may do without TLS."""
    import smtplib
    import ssl

    (url, password), tls = _server(), ssl.create_default_context()
    host, client = url.hostname or "", None
    try:
        # On its port for TLS a server says nothing before the handshake, so plain SMTP would only time out.
        if starts_with_tls := url.scheme == "smtps" or url.port == TLS_PORT:
            client = smtplib.SMTP_SSL(host, url.port or TLS_PORT, timeout=TIMEOUT, context=tls)
        else:
            client = smtplib.SMTP(host, url.port or 587, timeout=TIMEOUT)  # type: ignore[assignment]
        assert client
        client.ehlo_or_helo_if_needed()
        if not starts_with_tls and (client.has_extn("starttls") or host not in _LOCAL):
            client.starttls(context=tls)
            client.ehlo()
        if url.username:
            client.login(unquote(url.username), password or "")
        return client
    except (OSError, UnicodeError) as error:
        if client:
            client.close()
        if isinstance(error, smtplib.SMTPAuthenticationError | UnicodeError):
            # The server's words tell a wrong password from an account that needs an app password.
            said = _text(getattr(error, "smtp_error", "only ASCII can be sent"))
            raise Failed(
                f"{host} did not accept the login ({said}). Check the user in {URL}, and {PASSWORD}."
            ) from None
        raise Unavailable(
            f"Nothing was sent through {host}: {str(error).rstrip('.')}. Check {URL}."
        ) from None


def _send_envelope(client: "SMTP", message: "EmailMessage", size: int) -> None:
    """Send MAIL and RCPT. One refused address stops the mail for all, so a retry reaches nobody twice."""
    recipients = (a.addr_spec for name in ("To", "Cc") if message[name] for a in message[name].addresses)
    sender = message["From"].addresses[0].addr_spec
    # A server that is told the size refuses now. Otherwise it may hang up midway, which would be `Unsure`.
    options = [f"SIZE={size}"] if client.has_extn("size") else []
    try:
        for number, address in enumerate([sender, *dict.fromkeys(recipients)]):
            code, reply = client.rcpt(address) if number else client.mail(address, options)
            if code not in (250, 251):
                raise _refusal(address, code, reply)
    except OSError as error:
        raise Unavailable(f"Nothing was sent: the mail server stopped answering ({error}).") from None


def _refusal(what: str, code: int, reply: bytes | str) -> Failed:
    return (Unavailable if code < 500 else Failed)(
        f"Nothing was sent: the server refused {what} ({code} {_text(reply)})."
    )


def _text(reply: bytes | str) -> str:
    return " ".join((reply.decode(errors="replace") if isinstance(reply, bytes) else reply).split())


def _no_answer(message: "EmailMessage", cause: object) -> str:
    return (
        f"The mail server did not say whether it took the mail ({cause}). "
        f"Check whether {message['To']} got {str(message['Subject'])!r}."
    )


pack = Pack(
    name="mail",
    description="Send email",
    commands=[send],
    settings={
        URL: "The mail server: smtp://USER@HOST:587 (STARTTLS) or smtps://USER@HOST:465",
        PASSWORD: "The password of that user",
        SENDER: "The address that mail is sent from, unless it is the user",
    },
)
