"""The real server on a loopback port, in this process."""

import socket
import threading
import time
from contextlib import contextmanager

import httpx

from command_agent.serve.desk import Desk
from command_agent.serve.server import make_server

TOKEN = "a-token-for-the-tests"


@contextmanager
def serving(agent):
    """Gives a client that has the token."""
    server = make_server(Desk(agent), TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        try:
            with httpx.Client(
                base_url=address, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120
            ) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def eventually(look):
    """What `look` gives, once that is something."""
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found
