"""The bodies of job scripts, run under their scheduler's variables with stand-ins for its programs."""

import os
import re
import signal
from pathlib import Path

import pytest
from batch import SLOWLY, Batch, held_up, is_open_mpi, number, wait_for_a_row
from oracle import write_small_plans
from program import ROOT, finish, heatfarm, read_group

RUN = ["run", "plans", "-o", "results.h5"]
SCHEDULERS = ["slurm", "lsf"]


@pytest.fixture
def batch():
    write_small_plans("plans", 24)
    return Batch("batch")


def table(path="results.h5"):
    return heatfarm("export", path).stdout


def table_of_a_lone_run(*options):
    heatfarm("run", "plans", "-o", "lone.h5", *options)
    return table("lone.h5")


def run_merge(batch, code=0):
    return finish(batch.start(batch.submitted()[-1]["script"]), code)


def shrunk(example):
    """An example with 4 ranks where it has 16 or 32, edited as a user would."""
    text = example.read_text()
    for old, new in [("(-n |ntasks=|ranks=)(16|32)", r"\g<1>4"), ("(ptile|per.node)=16", r"\1=2")]:
        text = re.sub(old, new, text)
    return text if "ptile" in text else text.replace("per_node=2", "per_node=4")


@pytest.mark.parametrize(
    "example", sorted((ROOT / "jobs").glob("*/*.sh")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_the_example_runs_to_the_right_table(batch, example):
    script = shrunk(example)
    shards = number(script, r"(?:=|\[)1-", 0)
    for index in range(1, shards + 1) or [None]:
        finish(batch.start(script, index))
    if shards:
        assert len(batch.submitted()) == 1
        assert "4242" in batch.submitted()[0]["words"][1]
        run_merge(batch)
    results = sorted(Path("study").glob("*.h5")) if " scale " in script else ["results.h5"]
    assert {table(path) for path in results} == {table_of_a_lone_run()}
    assert set(read_group(results[0], "runs")["job_id"]) == {"4242"}


@pytest.mark.parametrize("resources", ["slurm", "slurm --launcher mpirun", "lsf"])
def test_the_job_has_the_ranks_and_threads_that_were_asked_for(batch, resources):
    finish(
        batch.start(heatfarm("script", *resources.split(), "--ranks", 3, "--threads", 2, "--", *RUN).stdout)
    )
    assert list(read_group("results.h5", "workers")["rank"]) == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("resources", "send", "warning"),
    [
        ("slurm --ranks 2", os.kill, signal.SIGUSR1),  # B: signals the script alone
        ("slurm --ranks 1", os.kill, signal.SIGUSR1),
        ("slurm --ranks 2 --launcher mpirun", os.kill, signal.SIGTERM),
        ("lsf --ranks 2", os.killpg, signal.SIGURG),  # LSF signals the job's processes
        ("lsf --ranks 2", os.kill, signal.SIGUSR2),
        ("lsf --ranks 1", os.killpg, signal.SIGINT),
    ],
)
def test_a_warned_job_stops_and_a_second_submission_finishes_it(batch, resources, send, warning):
    script = heatfarm("script", *resources.split(), "--", *RUN, *SLOWLY).stdout
    if "(srun " in script and not is_open_mpi():
        pytest.skip("the stand-in for srun needs an mpirun that keeps the exit code after a signal")
    with held_up("plans", "b12"):
        job = batch.start(script)
        wait_for_a_row(job, "results.h5")
        send(job.pid, warning)
        finish(job, 4)
    kept = read_group("results.h5")["status"].count("solved")
    assert 0 < kept < 24

    finish(batch.start(script))
    assert list(read_group("results.h5")["run"]).count(0) == kept
    assert table() == table_of_a_lone_run(*SLOWLY)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_the_script_exits_with_the_code_of_the_run(batch, scheduler):
    script = heatfarm("script", scheduler, "--ranks", 2, "--", *RUN).stdout
    Path("plans/b5_domain.npy").write_text("broken")
    finish(batch.start(script), 3)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_an_array_that_lost_an_element_is_finished_by_submitting_it_again(batch, scheduler):
    def submit_and_run(*indices):
        heatfarm("script", scheduler, "--array", 5, "--submit", "--", *RUN, env=batch.env)
        for index in indices:
            finish(batch.start(batch.submitted()[-2]["script"], index))

    submit_and_run(5, 1, 2, 4)
    assert re.search(r"shard 3\b", run_merge(batch, 4).stderr)
    submit_and_run(1, 2, 3, 4, 5)
    run_merge(batch)
    assert table() == table_of_a_lone_run()
