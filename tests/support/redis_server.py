"""A throw-away Redis that saves nothing."""

import subprocess

from tests.support.programs import free_port, is_listening, require_module, require_program, wait_until


class Redis:
    def __init__(self, folder):
        require_module("celery", 'pip install ".[cluster]"')
        self.program = require_program("redis-server", "redis-server")
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), "Redis to start")

    def kill(self):
        self.process.kill()
        self.process.wait()
