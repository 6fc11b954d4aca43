"""The arguments that every generator takes."""

import argparse
from pathlib import Path


def read_arguments(smallest_scale: float, meaning_of_one: str) -> tuple[Path, float, int]:
    """Gives the folder, which now exists, the scale and the seed."""
    parser = argparse.ArgumentParser(description="Writes one CSV file per table of schema.sql.")
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("--scale", type=float, default=1.0, help=f"1 {meaning_of_one}")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.scale < smallest_scale:
        parser.error(f"the smallest scale is {smallest_scale}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    return arguments.out, arguments.scale, arguments.seed
