"""Outside programs that tests need, and waiting for things to happen."""

import os
import secrets
import shutil
import socket
import time
from contextlib import suppress

import pytest


def require_program(name, package):
    """The program's path. Without it the test skips, or fails under CI."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
    if path is None:
        missing(f"{name} is missing: apt-get install {package}")
    return path


def require_module(name, advice):
    try:
        __import__(name)
    except ImportError:
        missing(f"{name} is missing: {advice}")


def missing(message):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(message)


def free_port():
    """A port below those that the system hands out, so no other test gets it before its server starts."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what="the condition", seconds=90):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
