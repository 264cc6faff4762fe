"""A throw-away MariaDB, or MySQL when NAKUP_TEST_MYSQLD names its server program."""

import getpass
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import require_module, require_program, wait_until

QUICK = ["--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0", "--innodb-file-per-table=0"]


class MariaDB:
    def __init__(self):
        require_module("MySQLdb", 'apt-get install libmariadb-dev pkg-config, then pip install ".[mysql]"')
        self.mysqld = os.environ.get("NAKUP_TEST_MYSQLD")
        self.program = self.mysqld or require_program("mariadbd", "mariadb-server")
        # A socket's path must be short, which pytest's folders are not. In memory, making tables is quick.
        memory = Path("/dev/shm")
        roomy = memory.is_dir() and shutil.disk_usage(memory).free > 2**31
        self.folder = Path(tempfile.mkdtemp(prefix="nakup-db-", dir=memory if roomy else None))
        self.socket = self.folder / "socket"
        self.options = [
            "--no-defaults",
            f"--datadir={self.folder / 'data'}",
            f"--user={getpass.getuser()}",
            *QUICK,
        ]
        self.numbers = itertools.count()

    def __enter__(self):
        if self.mysqld:
            install = [self.mysqld, *self.options, "--initialize-insecure"]
        else:
            installer = require_program("mariadb-install-db", "mariadb-server")
            install = [installer, *self.options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def start(self):
        private = [f"--socket={self.socket}", "--skip-networking", f"--log-error={self.folder / 'log'}"]
        only_mysql = ["--mysqlx=OFF", "--skip-log-bin"] if self.mysqld else []
        self.process = subprocess.Popen(
            [self.program, *self.options, *private, *only_mysql], stderr=subprocess.DEVNULL
        )
        wait_until(self._answers, "the database server to start")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def connect(self, **options):
        import MySQLdb

        return MySQLdb.connect(unix_socket=str(self.socket), user="root", autocommit=True, **options)

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"nakup{next(self.numbers)}"
        with self.connect() as connection:
            connection.query(f"CREATE DATABASE {name}")
        return f"mysql://root@localhost/{name}?unix_socket={self.socket}"

    def drop_database(self, url):
        with self.connect() as connection:
            connection.query(f"DROP DATABASE {url.partition('?')[0].rpartition('/')[2]}")

    def _answers(self):
        import MySQLdb

        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self.connect().close()
        except MySQLdb.OperationalError:
            return False
        return True
