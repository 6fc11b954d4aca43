"""examples/payments, run as its README says, with its page in Chromium."""

import subprocess
from pathlib import Path

HERE = Path(__file__).parent
EXAMPLE = HERE.parent.parent / "examples" / "payments"


def test_the_page_follows_the_database(launch):
    server = launch()
    server.run("node", "setup.js", cwd=EXAMPLE)
    server.run("node", "writer.js", "200", cwd=EXAMPLE)
    with subprocess.Popen(
        ["node", "web.js", "0"],
        cwd=EXAMPLE,
        env=server.environment,
        stdout=subprocess.PIPE,
        text=True,
    ) as web:
        try:
            address = web.stdout.readline().split()[-1]
            assert server.run("node", HERE / "browser.mjs", address) == "ok\n"
        finally:
            web.terminate()
