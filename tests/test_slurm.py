"""A real Slurm controller judges the scripts. It has no compute nodes, so its jobs only ever wait."""

import contextlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from hosts import PATH, Host, require_programs
from program import DEADLINE, PROGRAM, ROOT, heatfarm, wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmctldPidFile={folder}/slurmctld.pid
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
EnforcePartLimits=ALL
NodeName=node[1-4] NodeAddr=127.0.0.1 Port=7001-7004 CPUs=32 RealMemory=128000 Gres=gpu:4 State=CLOUD
PartitionName=main Nodes=ALL Default=YES MaxTime=2-0
PartitionName=gpu Nodes=ALL MaxTime=2-0
"""
RUN = ["--", "run", "plans", "-o", "results.h5"]


@pytest.fixture(scope="module")
def controller():
    """Runs a command where it finds the controller: on a host that has no network but loopback."""
    require_programs("munged", "mungekey", "slurmctld", "sbatch", "scontrol")
    with contextlib.ExitStack() as stack:
        # Not under pytest's folder, whose long name might not fit a socket's address.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, user=os.geteuid()))
        host = Host(stack, "localhost")
        host.set_up("ip address add 127.0.0.2/8 dev lo")  # with only 127.0.0.1, getaddrinfo() denies IPv4
        prefix = ["env", "-i", f"PATH={PATH}", f"SLURM_CONF={folder}/slurm.conf"]
        if os.geteuid():  # as the host's make-believe root, slurmctld would try to drop groups and fail
            prefix = ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}", *prefix]

        def call(*words, check=True, **options):
            line = host.inside(*prefix, *words)
            done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE, **options)
            assert not check or done.returncode == 0, done.stderr
            return done

        def serve(*words, ready):
            log = folder / f"{words[0]}.log"
            with log.open("w") as stream:
                daemon = subprocess.Popen(host.inside(*prefix, *words), stdout=stream, stderr=stream)
            stack.enter_context(daemon)
            stack.callback(daemon.kill)
            wait_until(lambda: daemon.poll() is not None or ready())
            assert daemon.poll() is None, log.read_text()

        call("mungekey", f"--keyfile={folder}/munge.key-file")
        files = [
            f"--{kind}={folder}/munge.{kind}" for kind in ("socket", "key-file", "pid-file", "seed-file")
        ]
        serve("munged", "--foreground", "--force", *files, ready=(folder / "munge.socket").exists)
        serve("slurmctld", "-D", ready=lambda: "UP" in call("scontrol", "ping", check=False).stdout)
        yield call


def queued(controller, job):
    """What the controller understood of a job."""
    return dict(re.findall(r"(\S+?)=(\S*)", controller("scontrol", "show", "job", job).stdout))


@pytest.mark.parametrize("example", sorted((ROOT / "jobs/slurm").glob("*.sh")), ids=lambda path: path.name)
def test_sbatch_accepts_the_example(controller, example):
    assert re.fullmatch(
        r"sbatch: Job \d+ to start at .*\n", controller("sbatch", "--test-only", example).stderr
    )


@pytest.mark.parametrize(
    "resources",
    [
        "",
        "--time 1s --memory 1M",
        "--time 1d12h --memory 1.5G --queue main,gpu --account a-b_c@cpu --name 7.x --module mpi/4.1",
        "--nodes 4 --ranks 8 --threads 16 --launcher mpirun",
        "--nodes 2 --gpus 4 --array 1000",
    ],
)
def test_sbatch_accepts_every_resource(controller, resources):
    controller("sbatch", "--test-only", input=heatfarm("script", "slurm", *resources.split(), *RUN).stdout)


@pytest.mark.parametrize("resources", ["--nodes 5", "--threads 33", "--gpus 5", "--memory 200G", "--time 3d"])
def test_a_job_that_the_cluster_cannot_hold_is_refused(controller, resources):
    done = controller(PROGRAM, "script", "slurm", "--submit", *resources.split(), *RUN, check=False)
    assert done.returncode == 1
    assert "sbatch: error" in done.stderr and "sbatch did not accept the job" in done.stderr


def test_slurm_reads_the_resources_as_they_were_meant(controller):
    resources = "--nodes 2 --ranks 4 --threads 3 --gpus 2 --memory 1.5G --time 90m --queue gpu --name hot"
    receipt = controller(PROGRAM, "script", "slurm", "--submit", *resources.split(), *RUN).stdout
    job = queued(controller, receipt.split()[-1])
    meant = {"JobName": "hot", "Partition": "gpu", "TimeLimit": "01:30:00", "MinMemoryCPU": "1.50G"}
    meant |= {
        "NumTasks": "4",
        "CPUs/Task": "3",
        "NumCPUs": "12",
        "StdOut": f"{Path.cwd()}/hot-{job['JobId']}.log",
    }
    assert {key: job[key] for key in meant} == meant
    assert job["NumNodes"] in ("2", "2-2")
    assert job["TresPerNode"].endswith("gpu:2")


def check_merge_waits(controller, merge, array):
    job = queued(controller, merge)
    assert job["Dependency"] == f"afterany:{array}_*(unfulfilled)"
    assert (job["JobName"], job["NumCPUs"], job["Partition"]) == ("heatfarm-merge", "1", "main")
    assert "TresPerNode" not in job and "ArrayTaskId" not in job
    assert " merge " in controller("scontrol", "write", "batch_script", merge, "-").stdout


def test_submit_queues_an_array_and_a_merge_that_waits_for_it(controller):
    resources = ["--array", "3", "--gpus", "1", "--queue", "gpu"]
    receipts = controller(PROGRAM, "script", "slurm", "--submit", *resources, *RUN).stdout
    array, merge = re.findall(r"Submitted batch job (\d+)", receipts)
    check_merge_waits(controller, merge, array)
    assert "merge --overwrite" not in controller("scontrol", "write", "batch_script", array, "-").stdout


def test_the_first_element_of_a_printed_array_queues_the_merge(controller):
    heatfarm("generate", "plans", "--count", 3, "--size", 16)
    Path("job.sh").write_text(heatfarm("script", "slurm", "--array", 3, *RUN).stdout)
    array = controller("sbatch", "--parsable", "job.sh").stdout.strip()
    log = controller(f"SLURM_ARRAY_JOB_ID={array}", "SLURM_ARRAY_TASK_ID=1", "bash", "job.sh").stdout
    check_merge_waits(controller, re.search(r"Submitted batch job (\d+)", log)[1], array)
