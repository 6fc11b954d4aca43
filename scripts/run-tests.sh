#!/usr/bin/env bash
# Runs every test program and SQL file of a build, several at a time, and adds up their counts.
set -uo pipefail

build=$(realpath "${1:-build}")
cd "$(dirname "$0")/.." || exit 1
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# A program that crashes, hangs, or reports no count is one more failure.
run_suite() {
    local name=$1 start=$SECONDS count
    shift
    timeout 900 "$@" >"$logs/$name.log" 2>&1 </dev/null
    local status=$?
    count=$(grep -E '^[0-9]+ passed, [0-9]+ failed$' "$logs/$name.log" | tail -n 1)
    read -r passed _ failed _ <<<"${count:-0 passed, 1 failed}"
    ((status == 0 || failed > 0)) || failed=1
    ((failed == 0)) || tail -n 60 "$logs/$name.log"
    echo "$passed $failed" >"$logs/$name.count"
    printf '%-32s %6d ok %4d failing %4d s\n' "$name" "$passed" "$failed" $((SECONDS - start))
}

start_suite() {
    while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n; done
    run_suite "$@" &
}

mapfile -t files < <(find tests/sql -name '*.slt' | sort)
((${#files[@]} == 0)) || start_suite sql "$build/slt" "${files[@]}"
start_suite sql-on-segments "$build/slt" --set segments=3 --set cpu_level=portable tests/sql/execute/*.slt
start_suite sql-in-little-memory "$build/slt" --set memory_limit=20MB --set threads=3 tests/sql/execute/*.slt
while read -r program; do
    start_suite "$(basename "$program")" "$program"
done < <(find "$build/tests" -name '*_test' -type f -perm -u+x | sort)
wait

cat "$logs"/*.count | awk '{ passed += $1; failed += $2 }
    END { printf "%d passed, %d failed\n", passed, failed; exit failed > 0 || passed == 0 }'
