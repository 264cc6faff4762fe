"""Runs `nakup` as a user does, on a test's own data folder and database."""

import json
import os
import subprocess
import sys

from click.testing import CliRunner

from nakup.cli import cli


class Nakup:
    def __init__(self, settings):
        self.env = {
            "NAKUP_DATA_DIR": str(settings.data_dir),
            "NAKUP_DATABASE_URL": settings.database_url or "",
        }
        self.processes = []

    def __call__(self, *args, exit_code=0, input=None):
        """Run a command in this process, which is quick. The result has `stdout` and `stderr`."""
        result = CliRunner().invoke(cli, [str(arg) for arg in args], input, self.env, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def json_lines(self, *args):
        return [json.loads(line) for line in self(*args).stdout.split("\n") if line]

    def start(self, *args, **options):
        """Run a command as a real process. It is killed when the test ends."""
        command = [sys.executable, "-m", "nakup", *map(str, args)]
        self.processes.append(subprocess.Popen(command, env=os.environ | self.env, text=True, **options))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()
