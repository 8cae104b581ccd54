#!/bin/sh
# Writes the example job scripts into the given folder, with the heatfarm on the path.
set -eu
folder=${1:?usage: write-examples.sh FOLDER}

# example FILE SCHEDULER WORDS...
example() {
    file=$folder/$1
    shift
    mkdir -p "${file%/*}"
    # Warnings, such as that there are no plans here, say nothing about an example.
    notes=$(heatfarm script "$@" 2>&1 >"$file") || { echo "$notes" >&2; exit 1; }
}

run='-- run plans -o results.h5'
# shellcheck disable=SC2086 # $run is several words
{
    for scheduler in slurm lsf; do
        example $scheduler/cpu-nodes.sh $scheduler --nodes 2 --ranks 32 --time 30m $run
        example $scheduler/one-gpu.sh $scheduler --gpus 1 --time 15m $run
        example $scheduler/four-gpus.sh $scheduler --gpus 4 --time 15m $run
        example $scheduler/array.sh $scheduler --array 8 --threads 4 --time 30m $run
        example $scheduler/scaling.sh $scheduler --ranks 16 --exclusive --time 1h \
            -- scale plans -o study --first 100
        example $scheduler/long-run.sh $scheduler --nodes 2 --ranks 32 --time 4h --requeue 5 \
            --tolerate-failures $run
    done
    example dtu/hpc.sh lsf --queue hpc --constraint model==XeonGold6226R --ranks 16 --time 30m $run
    for queue in gpuv100 gpua100 c02613; do
        example dtu/$queue.sh lsf --queue $queue --gpus 1 --time 15m $run
    done
}
