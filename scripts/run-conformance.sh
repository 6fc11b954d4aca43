#!/usr/bin/env bash
# Runs a directory of conformance cases: run-conformance.sh BUILD DIRECTORY.
set -euo pipefail

slt=$1/slt cases=$2

"$slt" --check "$cases"/views/*.slt

# The answers may not depend on the plan.
files=("$cases"/reports.slt "$cases"/{sqlite,postgres,patterns}/*.slt)
for setting in segments={1,4} enable_{indexscan,indexjoin,hashjoin,mergejoin,nestloop}=off \
    enable_{hashagg,streamagg,join_reorder,eager_aggregate}=off \
    enable_{join_search,partition_pruning,key_filters,reducer,plan_cache}=off; do
    printf '%-32s ' "$setting"
    "$slt" --set "$setting" "${files[@]}"
done
