#!/bin/sh
# usage: run.sh FOLDER NAME CORPUS [libFuzzer options]
# Runs FOLDER/fuzz_NAME on its seeds, and prints one line, or the end of its log if it finds a fault.
set -eu
folder=$1 name=$2 corpus=$3
shift 3
cd "$folder"
mkdir -p "$corpus"

# Older sanitizers crash at random under recent kernels' wide address randomisation.
fixed_addresses="setarch $(uname -m) -R"
$fixed_addresses true 2>/dev/null || fixed_addresses=

# No input of 16 KB has a reason to make a reader allocate 64 MB.
if $fixed_addresses "./fuzz_$name" -max_len=16384 -timeout=60 -malloc_limit_mb=64 -artifact_prefix="$name-" "$@" \
    "$corpus" "$name-seeds" >"$name.log" 2>&1; then
    echo "fuzz_$name: $(grep '^Done' "$name.log"), no fault"
else
    tail -n 60 "$name.log" >&2
    echo "fuzz_$name failed. Its log and the input are in $folder." >&2
    exit 1
fi
