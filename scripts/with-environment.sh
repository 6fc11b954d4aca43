#!/usr/bin/env bash
# Runs a command with the programs of environment.yml first on the path, and installs them if needed.
# FRESHET_ENVIRONMENT names an environment that has them already.
set -euo pipefail

scripts=$(dirname "$(realpath "$0")")
prefix=${FRESHET_ENVIRONMENT:-$scripts/../build/environment}

if [[ -z ${FRESHET_ENVIRONMENT:-} ]] && ! cmp -s "$scripts/environment.yml" "$prefix/installed.yml"; then
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "This needs micromamba, mamba or conda, to install $scripts/environment.yml" >&2
        exit 1
    fi
    echo "Installing the development environment into $prefix"
    rm -rf "$prefix"
    "$installer" env create --quiet --yes --prefix "$prefix" --file "$scripts/environment.yml"
    cp "$scripts/environment.yml" "$prefix/installed.yml"
fi
PATH=$(realpath "$prefix")/bin:$PATH exec "$@"
