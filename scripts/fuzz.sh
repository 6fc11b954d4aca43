#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS [TARGET]...]. Runs libFuzzer on each target, under ASan and UBSan.
# What it learns stays in build-fuzz/corpus, and an input that fails goes in build-fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(sql pattern csv json parquet binary protocol database slice)
build=$PWD/build-fuzz

test -f "$build/build.ninja" || cmake -S . -B "$build" -G Ninja -DCMAKE_C_COMPILER=clang \
    -DCMAKE_C_FLAGS=-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION \
    -DFRESHET_SANITIZE=address,undefined,fuzzer-no-link
cmake --build "$build" --target fuzzer

status=0
for target in "${targets[@]}"; do
    mkdir -p "$build/corpus/$target" "$build/findings"
    FUZZ_TARGET=$target FUZZ_SEEDS=$build/corpus/$target "$build/tests/fuzz/fuzzer" \
        -max_total_time="$seconds" -max_len=8192 -timeout=30 -print_final_stats=1 -verbosity=0 -entropic=0 \
        -artifact_prefix="$build/findings/$target-" "$build/corpus/$target" || status=1
done
exit $status
