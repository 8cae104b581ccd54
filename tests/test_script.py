"""What `heatfarm script` writes, refuses and submits. test_job_scripts.py runs the scripts."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from batch import Batch, directives, is_open_mpi
from program import PROGRAM, ROOT, finish, heatfarm

RUN = ["--", "run", "plans", "-o", "results.h5"]
SCHEDULERS = ["slurm", "lsf"]
EVERYTHING = (
    "--nodes 2 --ranks 4 --threads 3 --gpus 2 --memory 1.5G --time 90m --queue q --account a --name n"
)
AWKWARD = [
    "a b",
    "it's",
    '"q"',
    "$(touch hit)",
    "`touch hit`",
    "x; touch hit",
    "#BSUB -n 9",
    "%j%J",
    "a\\",
    "*",
    "~",
    "æø",
]


@pytest.fixture
def batch():
    Path("plans").mkdir()
    return Batch("batch")


def script(scheduler, resources="", command=RUN, **options):
    return heatfarm("script", scheduler, *resources.split(), *command, **options)


def words_of(batch, text, program, **options):
    """Runs a script in which `program` only prints its words."""
    batch.provide(program, '#!/bin/sh\n[ "$1" = --version ] && echo "$VERSION" || printf "%s\\n" "$@"\n')
    return finish(batch.start(text, **options)).stdout.splitlines()


def test_slurm_directives():
    assert directives(script("slurm", EVERYTHING).stdout) == [
        "--job-name=n",
        "--partition=q",
        "--account=a",
        "--nodes=2",
        "--ntasks=4",
        "--ntasks-per-node=2",
        "--cpus-per-task=3",
        "--gres=gpu:2",
        "--mem-per-cpu=1536M",
        "--time=01:30:00",
        "--output=n-%j.log",
        "--signal=B:USR1@60",
    ]


def test_lsf_directives():
    assert directives(script("lsf", EVERYTHING + " --array 5").stdout) == [
        '-J "n[1-5]"',
        "-q q",
        "-P a",
        "-n 12",
        '-R "span[ptile=6]"',
        '-gpu "num=2:mode=exclusive_process"',
        '-R "rusage[mem=1536MB]"',
        "-W 1:30",
        "-o n-%J-%I.log",
        "-wa URG",
        "-wt 1",
    ]


@pytest.mark.parametrize(
    ("resources", "directive"),
    [
        ("--time 1s", "-W 0:01"),
        ("--time 90s", "-W 0:02"),
        ("--time 45min", "-W 0:45"),
        ("--time 1.1h", "-W 1:06"),
        ("--time 1d2h3m", "-W 26:03"),
        ("--time 01:30:01", "-W 1:31"),
        ("--memory 500m", '-R "rusage[mem=500MB]"'),
        ("--memory 2048MB", '-R "rusage[mem=2GB]"'),
        ("--memory 2GiB", '-R "rusage[mem=2GB]"'),
        ("--memory 1025K", '-R "rusage[mem=2MB]"'),
        ("--ranks 3", '-R "span[hosts=1]"'),
        ("--nodes 3", "-n 3"),
        ("--gpus 1", "-n 4"),
        ("--gpus 2 --nodes 2", "-n 16"),
        ("--gpus 2 --ranks 1", "-n 8"),
    ],
)
def test_units_and_defaults(resources, directive):
    assert directive in directives(script("lsf", resources).stdout)


def test_the_warning_never_comes_at_the_start_of_a_short_job():
    assert "--signal=B:USR1@10" in directives(script("slurm", "--time 1m").stdout)
    assert "-wt 1" not in directives(script("lsf", "--time 1m").stdout)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("slurm --time 1:30 RUN", "ambiguous"),
        *[
            (f"slurm --time={time} RUN", "with units")
            for time in ["90", "0m", "-5m", "1e3s", "5m1h", "1h30", "h", "1:90:00", "400d"]
        ],
        *[
            (f"lsf --memory {size} RUN", "with a unit")
            for size in ["2000", "0G", "2X", "0x2G", "2G5", "nanG", "9T"]
        ],
        ("slurm --nodes 2 --ranks 5 RUN", "--ranks 6"),
        ("slurm --nodes 2000000000 --gpus 2000000000 RUN", "Ask for fewer"),
        ("slurm --threads 5000 RUN", "Ask for fewer"),
        ("slurm --array 0 RUN", "--array takes"),
        ("slurm --module=-f RUN", "name of a module"),
        ("slurm " + "--module m " * 33 + "RUN", "at most 32"),
        ("lsf --launcher srun RUN", "part of Slurm"),
        ("pbs RUN", "slurm or lsf"),
        ("slurm run plans -o results.h5", "needs '--'"),
        ("slurm --", "something is missing"),
        ("slurm -- export results.h5", "run or scale"),
        ("slurm -- run plans", "needs -o"),
        ("slurm RUN --shedule static", "Did you mean --schedule?"),
        ("slurm RUN --tol fine", "--tol takes"),
        ("slurm --threads 2 RUN --threads-per-building 4", "a rank would have 2 threads"),
        ("slurm RUN --method steady --stop fixed", "takes no --stop"),
        ("slurm RUN --overwrite", "always resumes"),
        ("slurm RUN --dedicated-master", "--ranks 2"),
        ("slurm --threads 2 RUN --threads 4", "Give it once"),
        ("slurm --array 2 RUN --shard 1/2", "its own --shard"),
        ("slurm --array 2 -- scale plans -o study", "in one job"),
        ("slurm --ranks 4 -- scale plans -o study --workers 1,8,2", "Raise --ranks"),
    ],
)
def test_a_mistake_is_found_before_the_queue(batch, words, complaint):
    done = heatfarm("script", "--submit", *words.replace("RUN", " ".join(RUN)).split(), code=2, env=batch.env)
    assert complaint in done.stderr
    assert not done.stdout and not batch.submitted()


@pytest.mark.parametrize(
    ("resources", "command", "warning"),
    [
        ("", "run nowhere -o results.h5", "there is no nowhere"),
        ("", "scale plans -o study", "one worker shows no scaling"),
        ("--array 2", "run plans -o plans", "will refuse to start"),
        ("", "run plans -o results.h5 --device cuda", "Add --gpus 1"),
        ("--gpus 1", "run plans -o results.h5 --method leap --device auto", "keeps to the CPU"),
        ("--gpus 1 --ranks 4", "run plans -o results.h5", "Use --ranks 1"),
    ],
)
def test_a_doubtful_job_is_written_with_a_warning(batch, resources, command, warning):
    assert script("slurm").stderr == ""
    done = script("slurm", resources, ["--", *command.split()])
    assert warning in done.stderr and done.stdout.startswith("#!/bin/bash\n")


@pytest.mark.parametrize("flag", ["--name", "--queue", "--account"])
def test_a_label_that_a_scheduler_might_interpret_is_refused(flag):
    for label in [*AWKWARD, "x\n#SBATCH --nodes=9", "a[1-9]", "-x", "x" * 101]:
        assert flag in heatfarm("script", "slurm", f"{flag}={label}", *RUN, code=2).stderr


@pytest.mark.parametrize("word", ["x\n#BSUB -n 9", "x\nMERGE\ntouch hit", "x\ry"])
def test_a_line_break_is_refused_in_every_word(word):
    for words in (
        ["--module", word, *RUN],
        [*RUN, "--ids", word],
        [*RUN, "-o", word],
        ["--", "run", word, "-o", "results.h5"],
    ):
        assert "line break" in heatfarm("script", "lsf", *words, code=2).stderr


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize("word", AWKWARD)
def test_words_reach_the_run_and_the_merge_unchanged(batch, scheduler, word):
    command = ["--module", word, "--", "run", word, "-o", f"{word}.h5", f"--ids={word}"]
    text = script(scheduler, "--array 2", command, program="heatfarm", env=batch.env).stdout
    assert directives(text) == directives(script(scheduler, "--array 2").stdout)
    batch.provide("module", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    shard = f"{word}.shard-1-of-2.h5"
    run = ["load", word, "run", word, "-o", shard, f"--ids={word}", "--shard", "1/2"]
    said = [line for line in words_of(batch, text, "heatfarm", index=1) if "700" not in line]
    assert said == [*run, "--device", "cpu", "--threads", "1", "--resume"]

    merge = words_of(batch, batch.submitted()[0]["script"], "heatfarm")
    assert merge == [
        "load",
        word,
        "merge",
        "--overwrite",
        "-o",
        f"{word}.h5",
        shard,
        f"{word}.shard-2-of-2.h5",
    ]

    Path(f"{word}.h5").touch()
    assert "not from this array's shards" in finish(batch.start(text, 2), 1).stderr
    Path(f"{shard}.journal").touch()
    finish(batch.start(text, 2))
    assert not Path("hit").exists()


@pytest.mark.parametrize(
    ("resources", "typed", "run"),
    [
        ("", "run --resume --output=o --threads=3 -- -d", "run ./-d -o o --device cpu --threads 3"),
        ("", "run -o first d --device auto -o o", "run d -o o --device auto --threads 1"),
        (
            "",
            "run d -o o --threads-per-building=4",
            "run d -o o --threads-per-building=4 --device cpu --threads 4",
        ),
        ("--gpus 1", "run d -o o", "run d -o o --threads 4"),
        ("--gpus 1", "scale d -o o --json", "scale d -o o --json --device cuda --threads 4"),
    ],
)
def test_the_script_takes_charge_of_threads_device_and_resuming(batch, resources, typed, run):
    text = script("slurm", resources, ["--", *typed.split()], program="heatfarm", env=batch.env).stdout
    assert words_of(batch, text, "heatfarm") == [*run.split(), "--resume"]


@pytest.mark.parametrize("command", ["run", "scale"])
@pytest.mark.parametrize("method", ["leap", "steady"])
def test_a_job_with_gpus_uses_them_for_every_method_that_they_offer(batch, command, method):
    words = [command, "absent", "-o", "o", "--method", method]
    offered = heatfarm(*words, "--device", "cuda", code=None).returncode != 2
    done = script("slurm", "--gpus 1", ["--", *words])
    assert ("--device cuda" in done.stdout, "keeps to the CPU" in done.stderr) == (offered, not offered)


def test_a_program_that_is_not_on_the_path_is_named_in_full():
    assert f"\n{PROGRAM.resolve()} run " in script("lsf", program=os.path.relpath(PROGRAM)).stdout


def test_srun_gets_the_threads_of_an_edited_directive(batch):
    text = script("slurm", "--ranks 2 --threads 3").stdout.replace("--cpus-per-task=3", "--cpus-per-task=5")
    words = words_of(batch, text, "srun")
    assert words[:2] == ["--cpus-per-task=5", "--cpu-bind=cores"]
    assert words[-3:] == ["--threads", "5", "--resume"]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize(
    ("version", "cpus", "placing"),
    [
        ("mpirun (Open MPI) 5.0.5", 6, "--map-by ppr:2:node:PE=3 --use-hwthread-cpus"),
        ("mpirun (Open MPI) 5.0.5", 64, "--map-by ppr:2:node --bind-to none"),
        ("HYDRA build details:", 6, "-ppn 2"),
    ],
)
def test_mpirun_pins_ranks_only_on_cpus_of_their_own(batch, scheduler, version, cpus, placing):
    batch.provide("nproc", f"#!/bin/sh\necho ${{OMP_NUM_THREADS:-{cpus}}}\n")
    text = script(scheduler, "--nodes 2 --ranks 4 --threads 3 --launcher mpirun").stdout
    words = words_of(batch, text, "mpirun", env={"VERSION": version, "OMP_NUM_THREADS": "1"})
    assert words[: words.index("run") - 1] == ["-np", "4", *placing.split()]


def test_a_job_with_the_whole_node_has_a_cpu_for_each_rank(batch):
    mine = sorted(os.sched_getaffinity(0))
    if len(mine) != os.cpu_count() or len(mine) < 2 or not is_open_mpi():
        pytest.skip("needs Open MPI, and all the CPUs of a machine with two or more")
    text = script("lsf", f"--ranks {len(mine)}", program="heatfarm", env=batch.env).stdout
    batch.provide("heatfarm", "#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status\n")
    masks = [line.split()[1] for line in finish(batch.start(text)).stdout.splitlines()]
    assert sorted(masks) == sorted(map(str, mine))


def test_a_mask_alone_does_not_count_as_cpus_of_the_jobs_own(batch):
    mine = sorted(os.sched_getaffinity(0))
    if len(mine) < 2:
        pytest.skip("needs two CPUs")
    text = script("lsf", "--nodes 2").stdout
    assert "none" in words_of(batch, text, "mpirun", preexec_fn=lambda: os.sched_setaffinity(0, mine[-1:]))


@pytest.mark.parametrize(("version", "code"), [("HYDRA build details:", 4), ("mpirun (Open MPI) 4.1.4", 0)])
def test_success_after_a_warning_is_not_believed_of_mpichs_mpirun(batch, version, code):
    warn_the_script = "trap 'exit 0' USR1; kill -URG $PPID; while :; do sleep 0.01; done"
    batch.provide("mpirun", f'#!/bin/sh\n[ "$1" = --version ] && exec echo "{version}"\n{warn_the_script}\n')
    finish(batch.start(script("lsf", "--ranks 2").stdout), code)


def test_a_module_that_fails_ends_the_job(batch):
    batch.provide("module", '#!/bin/sh\necho "$2"\n[ "$2" != b ]\n')
    assert finish(batch.start(script("lsf", "--module a --module b --module c").stdout), 1).stdout == "a\nb\n"


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_submit_hands_over_the_script_that_it_would_print(batch, scheduler):
    assert "700" in script(scheduler, "--ranks 2 --submit", env=batch.env).stdout
    assert batch.submitted() == [{"words": [], "script": script(scheduler, "--ranks 2").stdout}]


@pytest.mark.parametrize(
    ("scheduler", "dependency"), [("slurm", ["--dependency", "afterany:700"]), ("lsf", ["-w", "ended(700)"])]
)
def test_submit_queues_the_merge_after_the_array(batch, scheduler, dependency):
    script(scheduler, "--array 3 --queue q --account a --submit", env=batch.env)
    array, merge = batch.submitted()
    assert "merge --overwrite" not in array["script"]
    assert merge["words"] == dependency
    assert sum(request[-2:] in ("=q", " q", "=a", " a") for request in directives(merge["script"])) == 2


@pytest.mark.parametrize(
    ("bsub", "complaint"),
    [
        (None, "Submit from a login node"),
        ("echo 'No such queue' >&2; exit 255", "No such queue\nheatfarm: bsub did not accept the job"),
        ("echo 'Job <1; touch hit>' | tr -d 1", "the array is queued, but its merge is not"),
        ("[ $# = 0 ] && echo 'Job <5> is submitted'", "the array is queued, but its merge is not"),
    ],
)
def test_a_failed_submission_is_explained(batch, bsub, complaint):
    (batch.bin / "bsub").unlink()
    if bsub:
        batch.provide("bsub", f"#!/bin/sh\nPATH=/usr/bin:/bin\n{bsub}\n")
    assert complaint in script("lsf", "--array 2 --submit", code=1, env={"PATH": str(batch.bin)}).stderr


def test_the_examples_are_what_the_writer_prints(batch):
    subprocess.run([ROOT / "jobs/write-examples.sh", "jobs"], env={**os.environ, **batch.env}, check=True)
    fresh, kept = (
        {str(path.relative_to(jobs)): path.read_text() for path in jobs.glob("*/*.sh")}
        for jobs in (Path("jobs"), ROOT / "jobs")
    )
    assert fresh == kept, "run 'make examples'"
    assert kept and all(f"({name})" in (ROOT / "jobs/README.md").read_text() for name in kept)


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_every_kind_of_script_passes_shellcheck(batch):
    for scheduler in SCHEDULERS:
        for resources in ("", EVERYTHING, "--ranks 2 --launcher mpirun --module a/1", "--array 2 --ranks 2"):
            script(scheduler, f"{resources} --submit", env=batch.env)
    scripts = [Path(f"{k}.sh") for k in range(len(batch.submitted()))]
    for path, job in zip(scripts, batch.submitted(), strict=True):
        path.write_text(job["script"])
    subprocess.run(["shellcheck", *scripts, *(ROOT / "jobs").glob("*/*.sh")], check=True)
