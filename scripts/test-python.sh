#!/usr/bin/env bash
# Builds the wheel, installs it into a clean environment, and runs pytest on it from elsewhere.
# The environment borrows pytest and the peers from the one that this runs in.
set -euo pipefail

build=$(realpath "${1:-build}")
root=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python -m pip wheel --quiet --no-index --no-deps --no-build-isolation --wheel-dir "$scratch" \
    --config-settings build-dir="$build/wheel" "$root"
python -m venv --system-site-packages --without-pip "$scratch/environment"
cd "$scratch"
environment/bin/python -m pip install --quiet --no-index --no-deps freshet-*.whl
environment/bin/python -m pytest --quiet -p no:cacheprovider "$root/tests/python"
