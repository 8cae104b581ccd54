"""What is timed, section by section."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.programs import Failed, Run, Sample, Skipped, run_heatfarm, run_peer
from bench.trials import SAME_STEADY_STATE, Trial
from bench.workload import TINY_KINDS, Workload, solve_directly

CEILING = "float64 limit"


@dataclass(frozen=True)
class Sizes:
    core: int = 4  # buildings
    node: int = 200
    tiny: int = 100_000
    room_side: int = 2048  # cells


@dataclass(frozen=True)
class Placement:
    """Where trials run, and how to make them."""

    workload: Workload
    key: str
    name: str
    cpus: Sequence[int]
    device: str
    baseline: Path | None = None  # a heatfarm to run in place of this build

    def trial(
        self, key: str, name: str, sample: Sample, start: Callable[[], Run], *settings: object
    ) -> Trial:
        trial = Trial(f"{self.key}.{key}", self.name, name, sample, start, {}, 0)
        if self.device == "cuda" and not self.workload.has_gpu:
            return replace(trial, error=Skipped("no usable GPU"))
        try:
            references = self.workload.reference(sample, *settings)
        except Failed as error:
            return replace(trial, error=error)
        expected = {building: answer for building, (answer, _) in references.items()}
        return replace(
            trial, expected=expected, work=sum(a.sweeps * cells for a, cells in references.values())
        )

    def runner(self, sample: Sample, *options: object) -> Callable[[], Run]:
        program = self.baseline or self.workload.program
        return partial(run_heatfarm, program, ["--device", self.device, *options], sample, self.cpus)

    def heatfarm(self, key: str, name: str, sample: Sample, *options: object) -> Trial:
        return self.trial(key, name, sample, self.runner(sample, *options))

    def kernel(self, kernel: str, sample: Sample) -> Trial:
        return self.heatfarm(kernel, f"heatfarm `{kernel}`", sample, "--kernel", kernel)

    def method(self, method: str, sample: Sample) -> Trial:
        trial = self.heatfarm(method, f"heatfarm `--method {method}`", sample, "--method", method)
        if method != "steady":
            return trial
        building = sample.ids[len(sample.ids) // 2]
        try:
            expected = {building: solve_directly(sample.folder, building)}
        except Skipped as error:
            return replace(trial, error=error)
        return replace(trial, expected=expected, tolerance=SAME_STEADY_STATE)

    def peer(self, name: str, sample: Sample, module: str, *options: str) -> Trial:
        """Those on a GPU stop by the residual, which spares them a wait after every sweep."""
        settings = ["--stop", "residual"] if self.device == "cuda" else []
        return self.trial(
            name, name, sample, partial(run_peer, module, options, sample, self.cpus), *settings
        )

    def ceiling(self) -> Trial:
        return once(self.heatfarm(CEILING, CEILING, self.workload.light(), "--measure-ceilings"))


def once(trial: Trial) -> Trial:
    return replace(trial, once=True)


def one_core(workload: Workload) -> Placement:
    return Placement(workload, "core", "1 core", workload.cpus[-1:], "cpu")


def all_cores(workload: Workload) -> Placement:
    return Placement(workload, "node", f"All {len(workload.cpus)} cores", workload.cpus, "cpu")


def the_gpu(workload: Workload) -> Placement:
    return Placement(workload, "gpu", f"GPU + {len(workload.cpus)} cores", workload.cpus, "cuda")


def core(workload: Workload, sizes: Sizes) -> Iterator[Trial]:
    """One core: each kernel and method, beside NumPy, Numba and plain C."""
    placement, sample, light = one_core(workload), workload.typical(sizes.core), workload.light()
    yield once(placement.peer("NumPy", light, "with_numpy"))
    yield once(placement.peer("Numba", sample, "with_numba"))
    yield once(placement.kernel("reference", light))
    yield placement.peer("plain C", sample, "with_c")
    yield from (placement.kernel(kernel, sample) for kernel in workload.cpu_kernels if kernel != "reference")
    # These would be over before the process had repaid its start-up.
    yield from (placement.method(method, workload.typical(6 * sizes.core)) for method in ("leap", "steady"))
    yield placement.ceiling()


def node(workload: Workload, sizes: Sizes) -> Iterator[Trial]:
    """All cores: each method, beside parallel Numba."""
    placement, sample = all_cores(workload), workload.spread(sizes.node)
    yield once(placement.peer("Numba, parallel", workload.typical(sizes.core), "with_numba", "--parallel"))
    yield placement.heatfarm("jacobi", f"heatfarm `{workload.cpu_kernels[-1]}`", sample)
    yield from (placement.method(method, sample) for method in ("leap", "steady"))
    yield placement.ceiling()


def gpu(workload: Workload, sizes: Sizes) -> Iterator[Trial]:
    """The GPU: every plan, with all cores and with four, beside CuPy and Numba CUDA."""
    placement, few = the_gpu(workload), workload.typical(2 * sizes.core)
    yield once(placement.peer("CuPy", few, "with_cupy"))
    yield once(placement.peer("Numba CUDA", few, "with_numba_cuda"))
    yield once(placement.kernel("cuda-simple", few))
    yield placement.kernel("cuda-tiles", workload.everything)
    yield placement.ceiling()
    if len(workload.cpus) > 4:
        yield Placement(workload, "gpu4", "GPU + 4 cores", workload.cpus[:4], "cuda").kernel(
            "cuda-tiles", workload.everything
        )


def pipeline(workload: Workload, sizes: Sizes) -> Iterator[Trial]:
    """The GPU's throughput and latency under --batch and --streams, and its binning kernels."""
    placement, sample = the_gpu(workload), workload.spread(sizes.node)
    for name, batch, streams in [("task-serial", 1, 1), ("bulk", len(sample.ids), 1), ("overlapped", 16, 4)]:
        options = ["--batch", str(batch), "--streams", str(streams)]
        yield placement.heatfarm(name, f"{name}: `{' '.join(options)}`", sample, *options)
    yield placement.heatfarm("adaptive", "adaptive: the default", sample)
    alone = "10000" if "10000" in workload.everything.ids else workload.typical(1).ids[0]
    yield placement.heatfarm("alone", f"building {alone} alone", workload.sample(workload.data, [alone]))


def large(workload: Workload, sizes: Sizes) -> Iterator[Trial]:
    """One large room, on a core and on the GPU, and how steady's time grows with a room."""
    room, _ = workload.square_room(sizes.room_side)
    for placement, sweeps in [(one_core(workload), 500), (the_gpu(workload), 5000)]:
        cap = ("--max-sweeps", sweeps)
        name = f"a room of {sizes.room_side} × {sizes.room_side}, {sweeps} sweeps"
        yield placement.trial("room", name, room, placement.runner(room, *cap), *cap)
    placement = one_core(workload)
    for key, side in [("small", sizes.room_side // 2), ("large", sizes.room_side * 2)]:
        room, steady = workload.square_room(side)
        start, name = placement.runner(room, "--method", "steady"), f"`steady`, a room of {side} × {side}"
        expected = {room.ids[0]: steady}
        yield once(Trial(f"steady.{key}", placement.name, name, room, start, expected, 0, SAME_STEADY_STATE))


def tiny(workload: Workload, sizes: Sizes) -> Iterator[Trial]:
    """The master's rate on tiny plans, and ten times as many of them."""
    placement = all_cores(workload)
    expected = {
        building: answer for building, (answer, _) in workload.reference(workload.tiny(TINY_KINDS)).items()
    }
    for key, count in [("few", sizes.tiny // 10), ("many", sizes.tiny)]:
        sample = workload.tiny(count)
        copies = {name: expected[str(k % TINY_KINDS + 1)] for k, name in enumerate(sample.ids)}
        yield Trial(
            f"tiny.{key}",
            placement.name,
            f"{count:,} tiny plans",
            sample,
            placement.runner(sample),
            copies,
            0,
        )


SECTIONS = {section.__name__: section for section in (core, node, gpu, pipeline, large, tiny)}
