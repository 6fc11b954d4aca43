"""One-row writes through pgbench: Freshet with a view kept current, and PostgreSQL with none.

The statements are not prepared, so parsing and planning count. Both servers are reached over TCP
on 127.0.0.1, with synchronous_commit off. A case is a view and a verb, as in "03-left-join-insert".
"""

import re
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from harness import Bench
from harness.engines import EngineError
from harness.postgres import PostgreSQL, find_programs
from harness.shop import WORKLOAD, WRITTEN_TABLES, read_sql, setup_sql, view_sql
from suites.views import POSTGRESQL_SETTINGS, VERBS

TRANSACTIONS = 3000


class Client:
    """psql and pgbench, for one server. Each script carries on, so that no key is used twice."""

    def __init__(self, port: int, scale: float, folder: Path) -> None:
        self.options = ["--host=127.0.0.1", f"--port={port}", "--username=postgres"]
        self.scale, self.folder = scale, folder
        self.rounds: dict[str, int] = {}
        self.sql(setup_sql(scale))

    def call(self, program: str, *arguments: str, text: str = "") -> str:
        command = [str(find_programs() / program), *self.options, *arguments]
        command.append("postgres")
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise EngineError(done.stderr)
        return done.stdout

    def sql(self, text: str) -> str:
        return self.call("psql", "-XqtA", "--set=ON_ERROR_STOP=1", text=text)

    def time_script(self, name: str) -> float:
        """The mean latency in microseconds."""
        script = self.folder / "script.sql"
        script.write_text(read_sql(WORKLOAD / "writes" / f"{name}.sql", self.scale) + "\n")
        done = self.rounds.get(name, 0)
        self.rounds[name] = done + TRANSACTIONS
        options = [f"--define=n={done}", f"--random-seed={done + 1}", f"--file={script}"]
        report = self.call("pgbench", "--no-vacuum", f"--transactions={TRANSACTIONS}", *options)
        return 1e6 / float(re.findall(r"tps = ([\d.]+)", report)[0])


@contextmanager
def serve(bench: Bench, folder: Path) -> Iterator[int]:
    settings = {"threads": str(bench.threads), "synchronous_commit": "off", **bench.settings}
    command = [str(bench.build / "freshet"), "serve", str(folder / "database"), "--port=0"]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield next(int(line.rsplit(":")[-1]) for line in server.stderr if "listening" in line)
        finally:
            server.terminate()
            server.communicate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def run(bench: Bench) -> None:
    scale = bench.scale or 1
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours = Client(stack.enter_context(serve(bench, folder)), scale, folder)
        peer, theirs = "PostgreSQL", None
        if not bench.is_alone:
            port = free_port()
            postgres = PostgreSQL(
                listen_addresses="127.0.0.1", port=str(port), **POSTGRESQL_SETTINGS
            )
            peer = stack.enter_context(closing(postgres)).name
            theirs = Client(port, scale, folder)
            theirs.sql("VACUUM ANALYZE; CHECKPOINT")
        table = bench.report.table(
            f"One-row writes through the server, scale {scale:g}", f"{peer}, no view", "µs"
        )
        for view, written in WRITTEN_TABLES.items():
            verbs = [verb for verb in VERBS if bench.wants(f"{view}-{verb}")]
            if not verbs:
                continue
            query = view_sql(view)
            ours.sql(f"CREATE MATERIALIZED VIEW v AS {query}")
            for verb in verbs:
                script = f"{written}-{verb}"
                table.add(
                    f"{view}-{verb}",
                    ours.time_script(script),
                    theirs.time_script(script) if theirs else None,
                )
            if ours.sql(
                f"(TABLE v EXCEPT ALL ({query})) UNION ALL (({query}) EXCEPT ALL TABLE v) LIMIT 1"
            ):
                table.fail(view, "the view differs from its query")
            ours.sql("DROP MATERIALIZED VIEW v")
        table.add_geometric_mean()
