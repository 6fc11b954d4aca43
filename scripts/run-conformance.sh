#!/usr/bin/env bash
# Runs a directory of conformance cases: run-conformance.sh BUILD DIRECTORY.
set -euo pipefail

slt=$1/slt cases=$2

"$slt" --check "$cases"/views/*.slt
"$slt" "$cases"/reports.slt "$cases"/{sqlite,postgres,patterns}/*.slt
