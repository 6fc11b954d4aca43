"""A private PostgreSQL server, reached through libpq."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import SkippedError
from harness.engines import Engine, EngineError, Rows

COMMAND_OK, TUPLES_OK = 1, 2


def find_programs() -> Path:
    """PostgreSQL is looked for beside this Python first, where conda puts both."""
    initdb = shutil.which("initdb", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if initdb is None:
        raise SkippedError("PostgreSQL's initdb is not on the PATH")
    return Path(initdb).resolve().parent


class PostgreSQL(Engine):
    """By default it listens only on a socket in its own directory. Values come back as text."""

    name = "PostgreSQL"

    def __init__(self, **settings: str) -> None:
        self.programs = find_programs()
        # Conda keeps libpq beside the server, and Debian among the system's libraries.
        beside = self.programs.parent / "lib" / "libpq.so.5"
        self.library = library = ctypes.CDLL(str(beside) if beside.exists() else beside.name)
        self.directory = Path(tempfile.mkdtemp(prefix="freshet-postgres-"))
        # The server refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.directory, self.user)
        self.call("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--locale=C")
        usual = {"listen_addresses": "", "port": "5432"}
        settings = usual | settings | {"unix_socket_directories": str(self.directory)}
        options = " ".join(f"-c {name}='{value}'" for name, value in settings.items())
        self.call("pg_ctl", "start", "--wait", f"--log={self.directory}/log", "-o", options)

        library.PQconnectdb.restype = library.PQexec.restype = ctypes.c_void_p
        library.PQerrorMessage.restype = library.PQgetvalue.restype = ctypes.c_char_p
        self.address = f"host={self.directory} port={settings['port']} user=postgres"
        self.connection = ctypes.c_void_p(library.PQconnectdb(self.address.encode()))
        self.name = f"PostgreSQL {self.query('SHOW server_version')[0][0].split()[0]}"

    def call(self, program: str, *arguments: str) -> None:
        command = [
            str(self.programs / program),
            "-D",
            str(self.directory / "data"),
            *arguments,
        ]
        subprocess.run(command, check=True, user=self.user, cwd="/", stdout=subprocess.DEVNULL)

    def run(self, sql: str) -> None:
        self.query(sql)

    def query(self, sql: str) -> Rows:
        library = self.library
        result = ctypes.c_void_p(library.PQexec(self.connection, sql.encode()))

        def cell(row: int, column: int) -> str | None:
            if library.PQgetisnull(result, row, column):
                return None
            return str(library.PQgetvalue(result, row, column).decode())

        try:
            if library.PQresultStatus(result) not in (COMMAND_OK, TUPLES_OK):
                raise EngineError(library.PQerrorMessage(self.connection).decode())
            columns = range(library.PQnfields(result))
            return [
                tuple(cell(row, i) for i in columns) for row in range(library.PQntuples(result))
            ]
        finally:
            library.PQclear(result)

    def close(self) -> None:
        self.library.PQfinish(self.connection)
        self.call("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self.directory)
