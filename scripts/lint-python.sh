#!/usr/bin/env bash
# ruff on all Python, and mypy on all but the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

ruff check --quiet .
ruff format --quiet --check .
for folder in bench scripts python/freshet; do
    [[ ! -d $folder ]] || mypy --strict --ignore-missing-imports --no-error-summary "$folder"
done

# The extension module needs Python's headers, which this environment has.
headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
clang-tidy --quiet python/native/*.c -- -Iinclude -isystem "$headers" -D_GNU_SOURCE 2>&1 |
    { grep -v 'warnings\? generated' || true; }
