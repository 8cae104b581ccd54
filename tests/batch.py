"""Stand-ins for the programs of a batch system, and the variables that it gives a job."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from oracle import small_plan
from program import MPIRUN, PROGRAM, environment, finish, heatfarm, wait_until

SLOWLY = ["--kernel", "reference", "--stop", "fixed", "--max-sweeps", "40000"]  # some 10 ms per small plan

# Keeps what it is handed, and answers as the real one does.
SUBMITTER = """#!{python}
import contextlib
import json, pathlib, sys
queue = pathlib.Path({queue!r})
number = 700 + len(list(queue.iterdir()))
(queue / str(number)).write_text(json.dumps({{"words": sys.argv[1:], "script": sys.stdin.read()}}))
print({receipt!r}.format(number))
"""

# Like srun, it starts the allocation's tasks, passes USR1 on to them, and returns their code.
SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do shift; done
exec mpirun -np "$SLURM_NTASKS" --bind-to none "$@"
"""

# All of a job's nodes are this one, so only the placing of ranks on several nodes is left out.
ONE_NODE_MPIRUN = """#!/bin/bash
if [ "${{STAND_IN_NODES:-1}}" -gt 1 ] && [ "$1" = -np ]; then
    ranks=$2
    while [[ $1 != *heatfarm ]]; do shift; done
    set -- -np "$ranks" --bind-to none "$@"
fi
exec {mpirun} "$@"
"""


class Batch:
    """Puts sbatch, bsub, srun, mpirun and heatfarm in a folder that comes first on the path."""

    def __init__(self, folder):
        self.bin, self.queue = Path(folder).resolve() / "bin", Path(folder).resolve() / "queue"
        self.bin.mkdir(parents=True)
        self.queue.mkdir()
        self.env = {"PATH": f"{self.bin}:{os.environ['PATH']}"}
        receipts = {"sbatch": "Submitted batch job {}", "bsub": "Job <{}> is submitted to queue <normal>."}
        for name, receipt in receipts.items():
            self.provide(
                name, SUBMITTER.format(python=sys.executable, queue=str(self.queue), receipt=receipt)
            )
        self.provide("srun", SRUN)
        self.provide(
            "mpirun", ONE_NODE_MPIRUN.format(mpirun=shlex.join([shutil.which(MPIRUN[0]), *MPIRUN[1:]]))
        )
        (self.bin / "heatfarm").symlink_to(PROGRAM)

    def provide(self, name, text):
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(text)
        (self.bin / name).chmod(0o755)

    def submitted(self):
        return [json.loads(path.read_text()) for path in sorted(self.queue.iterdir())]

    def start(self, script, index=None, env=None, **options):
        """Starts a script's body, in a process group of its own, as its scheduler would."""
        path = self.bin.parent / "job.sh"
        path.write_text(script)
        return subprocess.Popen(
            ["bash", path],
            env=environment({**self.env, **variables(script, index), **(env or {})}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
            **options,
        )


def is_open_mpi():
    version = subprocess.run([*MPIRUN, "--version"], capture_output=True, text=True).stdout
    return "Open MPI" in version or "OpenRTE" in version


def directives(script):
    return re.findall(r"^#(?:SBATCH|BSUB) (.*)", script, re.MULTILINE)


def number(script, pattern, otherwise=1):
    found = re.search(pattern + r"(\d+)", "\n".join(directives(script)))
    return int(found[1]) if found else otherwise


def variables(script, index=None):
    """What the scheduler would set for job 4242, from the script's directives.

    SLURM_JOBID and SLURM_NODELIST are left out: they would send mpirun to a Slurm that is not there.
    """
    if "\n#BSUB " in script:
        slots = number(script, "-n ")
        given = {
            "LSB_JOBID": 4242,
            "LSB_JOBINDEX": index or 0,
            "LSB_DJOB_NUMPROC": slots,
            "LS_SUBCWD": Path.cwd(),
            "STAND_IN_NODES": slots // number(script, "ptile=", slots),
        }
    else:
        nodes, tasks, cpus = (number(script, key) for key in ("--nodes=", "--ntasks=", "--cpus-per-task="))
        given = {
            "SLURM_JOB_ID": 4242,
            "SLURM_PROCID": 0,
            "SLURM_NTASKS": tasks,
            "SLURM_CPUS_PER_TASK": cpus,
            "SLURM_CPUS_ON_NODE": tasks * cpus // nodes,
            "SLURM_JOB_NUM_NODES": nodes,
            "SLURM_SUBMIT_DIR": Path.cwd(),
            "STAND_IN_NODES": nodes,
        }
        if index:
            given |= {"SLURM_ARRAY_JOB_ID": 4242, "SLURM_ARRAY_TASK_ID": index, "SLURM_ARRAY_TASK_MIN": 1}
    return {name: str(value) for name, value in given.items()}


@contextlib.contextmanager
def held_up(folder, building):
    """Meanwhile that building takes minutes under SLOWLY, so a run cannot end before it is signalled."""
    files = [Path(folder) / f"{building}_{part}.npy" for part in ("domain", "interior")]
    saved = [path.read_bytes() for path in files]
    for path, array in zip(files, small_plan(0, 1500, 1500), strict=True):
        np.save(path, array)
    yield
    for path, contents in zip(files, saved, strict=True):
        path.write_bytes(contents)


def wait_for_a_row(job, path):
    wait_until(lambda: job.poll() is not None or heatfarm("export", path, code=None).stdout.count("\n") > 1)
    assert job.poll() is None, finish(job, None).stderr
