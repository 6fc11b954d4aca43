#!/usr/bin/env bash
# The checks of the C sources that need no build: format, layering and clang-tidy.
set -euo pipefail

build=$(realpath "${1:-build}")
cd "$(dirname "$0")/.."

git ls-files '*.c' '*.h' | xargs clang-format --dry-run --Werror
python3 scripts/check_layers.py

# clang does not know gcc's vectorizer flag.
commands=$(mktemp -d)
trap 'rm -rf "$commands"' EXIT
sed 's/ -fvect-cost-model=[a-z]*//' "$build/compile_commands.json" >"$commands/compile_commands.json"
sed -n 's/^ *"file": "\(.*\.c\)",\?$/\1/p' "$commands/compile_commands.json" | sort -u |
    xargs -P "$(nproc)" -n 8 clang-tidy -p "$commands" --quiet 2>&1 |
    { grep -v 'warnings\? generated' || true; }
