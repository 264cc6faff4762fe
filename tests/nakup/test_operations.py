"""The doctor, the log, the stack dump and the quick start of the command."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from crawler.http.connections import tls_context
from tests.support.mail_server import MailServer
from tests.support.marks import mariadb_only, sqlite_only
from tests.support.programs import free_port, require_program, wait_until
from tests.support.redis_server import Redis

WITHOUT = "import sys; sys.modules[sys.argv.pop(1)] = None; from nakup.cli import main; main()"


def findings(nakup, exit_code):
    lines = nakup("doctor", exit_code=exit_code).stdout.splitlines()
    return {subject: (level, text) for level, subject, text in (line.split(maxsplit=2) for line in lines)}


@mariadb_only
def test_the_doctor_tries_the_database_mail_and_broker(nakup, tmp_path):
    with MailServer() as smtp, Redis(tmp_path) as redis:
        nakup.env |= {
            "NAKUP_BASE_URL": "https://prices.example",
            "NAKUP_BROKER_URL": redis.url,
            "NAKUP_SMTP_HOST": "127.0.0.1",
            "NAKUP_SMTP_PORT": str(smtp.port),
            "NAKUP_SMTP_SECURITY": "none",
            "NAKUP_MAIL_FROM": "prices@site.example",
        }
        found = findings(nakup, 0)
        assert [found[subject][0] for subject in ("address", "database", "mail", "broker")] == ["ok"] * 4
    nakup.env["NAKUP_DATABASE_URL"] = f"mysql://nakup:s3cret@127.0.0.1:{free_port()}/nakup"
    nakup.env["NAKUP_CURENCY"] = "USD"
    found = findings(nakup, 1)
    assert [found[subject][0] for subject in ("database", "mail", "broker")] == ["failed"] * 3
    assert "s3cret" not in str(found)
    assert "NAKUP_CURENCY" in found["settings"][1]


@sqlite_only
def test_the_doctor_starts_the_browser(nakup):
    nakup.env["NAKUP_CHROMIUM"] = require_program("chromium", "chromium")
    level, text = findings(nakup, 0)["browser"]
    assert (level, "starts, in version" in text) == ("ok", True)
    nakup.env["NAKUP_CHROMIUM"] = "/no/chromium"
    assert findings(nakup, 0)["browser"] == (
        "warning",
        "The setting chromium names /no/chromium, which is no program.",
    )


@sqlite_only
@pytest.mark.parametrize(
    ("module", "variable", "extra"),
    [
        ("MySQLdb", {"NAKUP_DATABASE_URL": "mysql://localhost/n"}, "mysql"),
        ("celery", {"NAKUP_BROKER_URL": "x"}, "cluster"),
    ],
)
def test_a_missing_extra_is_named_with_its_command(nakup, module, variable, extra):
    command = [sys.executable, "-c", WITHOUT, module, "worker"]
    done = subprocess.run(command, env=os.environ | nakup.env | variable, capture_output=True, text=True)
    assert done.returncode == 1
    assert f'pip install ".[{extra}]"' in done.stderr
    assert "Traceback" not in done.stderr


@sqlite_only
def test_the_doctor_names_a_missing_folder_of_certificates(nakup, tmp_path):
    tls_context.cache_clear()
    nakup.env |= {"SSL_CERT_FILE": "", "SSL_CERT_DIR": str(tmp_path / "missing")}
    level, text = findings(nakup, 1)["tls"]
    assert level == "failed"
    assert f"SSL_CERT_DIR names {tmp_path / 'missing'}" in text


def test_help_loads_none_of_the_heavy_libraries():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nakup", "--help"], capture_output=True, text=True
    )
    assert "demo" in done.stdout
    assert "click" in done.stderr
    assert [
        name for name in ("sqlalchemy", "flask", "httpx", "pydantic", "rich") if name in done.stderr
    ] == []


@sqlite_only
@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="This system has no SIGUSR1.")
def test_sigusr1_writes_the_stacks_of_threads_and_tasks_to_a_json_log(nakup, tmp_path):
    nakup.env["NAKUP_LOG_FORMAT"] = "json"
    log = tmp_path / "log"

    def messages():
        return [json.loads(line)["message"] for line in log.read_text().split("\n")[:-1]]

    def shows_a_task():
        worker.send_signal(signal.SIGUSR1)
        time.sleep(0.3)
        return any(message.startswith("Task ") and "crawler" in message for message in messages())

    with log.open("w") as stream:
        worker = nakup.start("worker", stderr=stream)
    wait_until(messages, "the worker to start")
    wait_until(shows_a_task, "a task's stack")
    assert any(message.startswith("Thread heartbeat:") for message in messages())
    worker.send_signal(signal.SIGINT)
    assert worker.wait(timeout=60) == 0
