#!/usr/bin/env bash
# Drives a build's server with PostgreSQL's clients, from Debian's packages and npm.
# PostgreSQL 18's psql and pgbench must be first on the path: see with-environment.sh.
set -euo pipefail

build=$(realpath "${1:-build}")
cd "$(dirname "$0")/.."

groups=(clients)
command -v javac >/dev/null || groups+=(java)
command -v npm >/dev/null || groups+=(node)
scripts/install-packages.sh "${groups[@]}"
for folder in tests/clients examples/payments; do
    [[ -d $folder/node_modules ]] || npm ci --silent --prefix "$folder"
done
FRESHET_PROGRAM=$build/freshet exec /usr/bin/python3 -m pytest -q tests/clients "${@:2}"
