#!/bin/bash
#SBATCH --job-name=heatfarm
#SBATCH --nodes=2
#SBATCH --ntasks=32
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
#SBATCH --output=heatfarm-%j.log
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --no-kill
#SBATCH --signal=B:USR1@60

# Submit with 'sbatch FILE', from the folder where the paths below start.
# Exit code 4 means that rows are pending: submit it again, and it goes on where it stopped.

ranks=${SLURM_NTASKS:-32}
per_node=$((ranks / ${SLURM_JOB_NUM_NODES:-2}))
threads=${SLURM_CPUS_PER_TASK:-1}
requeues=${SLURM_RESTART_COUNT:-0}

# Open MPI pins ranks to the first CPUs that the cgroup allows, whatever mask it inherits.
# So they are pinned only if those CPUs, counted here, all belong to this job.
cpus=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT taskset -c 0-4095 nproc)
mpi=$(mpirun --version 2>&1)
if [[ $mpi == *'Intel(R) MPI'* ]]; then # its mpirun is a script that passes no signal on
    launch=(mpiexec -np "$ranks" -ppn "$per_node")
elif [[ $mpi == *HYDRA* ]]; then
    launch=(mpirun -np "$ranks" -ppn "$per_node")
elif [ "$cpus" = $((per_node * threads)) ]; then
    launch=(mpirun -np "$ranks" --map-by "ppr:$per_node:node:PE=$threads" --use-hwthread-cpus)
else
    launch=(mpirun -np "$ranks" --map-by "ppr:$per_node:node" --bind-to none)
fi
if [[ $mpi =~ \(Open\ MPI\)\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 5)); then
    launch+=(--with-ft ulfm)
else
    echo 'This mpirun is not Open MPI 5 or later, so a dead rank will end the job.' >&2
fi
export HEATFARM_MPI=1

# The latest run that solved a building. The job queues itself again only if that is its own.
progress() {
    heatfarm export results.h5 --all-columns --format json 2>/dev/null |
        awk '$1 == "\"run\":" && $2 + 1 > latest { latest = $2 + 1 } END { print latest + 0 }'
}
before=$(progress)

# On a warning or a cancellation, have the run save its rows and stop. bash acts on a trap only
# between commands or in a wait, so the run goes in the background.
stopped=
trap 'stopped=${stopped:-limit}; kill -USR1 $! 2>/dev/null' USR1
trap 'stopped=cancelled; kill -USR1 $! 2>/dev/null' USR2 URG INT TERM
"${launch[@]}" heatfarm run plans -o results.h5 \
    --device cpu --tolerate-failures --threads "$threads" --resume &

# In a wait, bash can lose one of two signals that come together, and with it a cancellation.
while kill -0 $! 2>/dev/null; do sleep 0.2; done
wait $!
code=$?

# Once it has passed on a signal, MPICH's or Intel's launcher may report 0 although rows are pending.
if [ $code = 0 ] && [ -n "$stopped" ] && [[ $mpi =~ HYDRA|Intel ]]; then code=4; fi

# mpirun overlooks a rank that was killed, even the one that writes the result.
if [ $code = 0 ] && ! heatfarm status results.h5 --json 2>/dev/null | grep -q '"complete"'; then
    echo 'The run ended without its result. Submit the job again to finish it.' >&2
    code=1
fi

# Only the time limit leads here: a cancelled job never queues itself again.
# A code above 128 is that of a rank which the launcher killed as the run ended.
if [ "$stopped" = limit ] && ((code == 4 || code > 128)); then
    if [ "$(progress)" -le "$before" ]; then
        echo 'Not queued again: the job made no progress. Give it more time.' >&2
    elif [ "$requeues" -ge 5 ]; then
        echo 'Not queued again: --requeue 5 is used up. Submit the job again to go on.' >&2
    elif [ "$stopped" = limit ]; then # and not cancelled meanwhile
        echo "Out of time, so the job queues itself again ($((requeues + 1)) of 5)." >&2
        scontrol requeue Incomplete "$SLURM_JOB_ID" ||
            echo 'That was refused. Submit the job again to go on.' >&2
    fi
fi
exit $code
