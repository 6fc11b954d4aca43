#!/usr/bin/env bash
# ruff on all Python, and mypy on all but the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

ruff check --quiet .
ruff format --quiet --check .
for folder in bench scripts python/freshet; do
    [[ ! -d $folder ]] || mypy --strict --ignore-missing-imports --no-error-summary "$folder"
done
