# Sourced by each script here. Sets $build and $root, and moves to a scratch directory.
set -uo pipefail

build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
passed=0 failed=0

# check NAME EXPECTED COMMAND...: compares both outputs, followed by the exit status unless it is 0.
check() {
    local name=$1 expected=$2 found
    shift 2
    found=$("$@" 2>&1 || echo "exit $?")
    if [[ $found == "$expected" ]]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAILED: $name"
        diff <(echo "$expected") <(echo "$found") | cat -v
    fi
}

conclude() {
    echo "$passed passed, $failed failed"
    ((failed == 0))
}
