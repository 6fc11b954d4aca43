"""Checks that no folder includes one above it or beside it. See docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROWS = [
    ["base"],
    ["data", "syntax"],
    ["function"],
    ["expression"],
    ["storage", "pattern", "format"],
    ["catalog"],
    ["plan"],
    ["bind", "optimize", "execute"],
    ["view"],
    ["api"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
FRONT_DOORS = ["shell", "server", "python"]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def includes(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*.[ch]")):
        for header in INCLUDE.findall(path.read_text()):
            yield path, header


def is_allowed(folder: str, header: str) -> bool:
    target = header.split("/")[0]
    if target == "..":
        return False
    if folder in FRONT_DOORS:
        return target not in ROW_OF
    if header == "freshet.h":
        return folder == "api"
    return target == folder or ROW_OF.get(target, -1) < ROW_OF[folder]


def find_faults(root: Path) -> Iterator[str]:
    engine = sorted(path for path in (root / "src").iterdir() if path.is_dir())
    for folder in engine + [root / name for name in FRONT_DOORS]:
        if folder.name not in ROW_OF and folder.name not in FRONT_DOORS:
            yield f"{folder.relative_to(root)} is in no row"
            continue
        for path, header in includes(folder):
            if not is_allowed(folder.name, header):
                yield f"{path.relative_to(root)} must not include {header}"


def main() -> int:
    faults = list(find_faults(Path(__file__).resolve().parent.parent))
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
