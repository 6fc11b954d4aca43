"""A real server on a free port of 127.0.0.1, for each test."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

HERE = Path(__file__).parent


class Server:
    def __init__(self, directory, *options):
        command = [os.environ["FRESHET_PROGRAM"], "serve", directory, "--port", "0", *options]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        line = next(line for line in self.process.stderr if "listening on" in line)
        self.port = int(line.rsplit(":", 1)[1])
        self.address = {"host": "127.0.0.1", "port": self.port, "user": "anyone"}
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PG")},
            **{f"PG{name.upper()}": str(value) for name, value in self.address.items()},
        }

    def connect(self, **options):
        return psycopg.connect(**{**self.address, "autocommit": True, **options})

    def run(self, *command, **options):
        """Runs a client that finds the server through libpq's variables, and gives its output."""
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=120, **options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def stop(self):
        """Gives the rest of the log."""
        if self.process.returncode is not None:
            return ""
        self.process.terminate()
        log = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, log
        return log


@pytest.fixture
def launch(tmp_path):
    with ExitStack() as servers:

        def start(*options):
            server = Server(tmp_path / "database", *options)
            servers.callback(server.stop)
            return server

        yield start


@pytest.fixture
def shop(launch):
    server = launch()
    with server.connect() as connection:
        connection.execute((HERE / "schema.sql").read_text())
    return server
