"""What is timed, section by section."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bench.programs import Failed, Run, Sample, Skipped, run_heatfarm, run_peer
from bench.trials import SAME_STEADY_STATE, Trial
from bench.workshop import TINY_KINDS, Workshop, solve_directly

CEILING = "float64 limit"


@dataclass(frozen=True)
class Sizes:
    core: int = 4  # buildings
    node: int = 200
    tiny: int = 100_000
    hall: int = 2048  # cells a side


@dataclass(frozen=True)
class Place:
    """Where trials run, and how to make them."""

    shop: Workshop
    key: str
    name: str
    cpus: Sequence[int]
    device: str

    def trial(
        self, key: str, name: str, sample: Sample, start: Callable[[], Run], *settings: object
    ) -> Trial:
        trial = Trial(f"{self.key}.{key}", self.name, name, sample, start, {}, 0)
        if self.device == "cuda" and not self.shop.has_gpu:
            return replace(trial, trouble=Skipped("no usable GPU"))
        try:
            judged = self.shop.judge(sample, *settings)
        except Failed as trouble:
            return replace(trial, trouble=trouble)
        expected = {building: answer for building, (answer, _) in judged.items()}
        return replace(trial, expected=expected, work=sum(a.sweeps * cells for a, cells in judged.values()))

    def starter(self, sample: Sample, *options: object) -> Callable[[], Run]:
        return partial(
            run_heatfarm, self.shop.program, ["--device", self.device, *options], sample, self.cpus
        )

    def ours(self, key: str, name: str, sample: Sample, *options: object) -> Trial:
        return self.trial(key, name, sample, self.starter(sample, *options))

    def kernel(self, kernel: str, sample: Sample) -> Trial:
        return self.ours(kernel, f"heatfarm `{kernel}`", sample, "--kernel", kernel)

    def method(self, method: str, sample: Sample) -> Trial:
        trial = self.ours(method, f"heatfarm `--method {method}`", sample, "--method", method)
        if method != "steady":
            return trial
        building = sample.ids[len(sample.ids) // 2]
        try:
            expected = {building: solve_directly(sample.folder, building)}
        except Skipped as trouble:
            return replace(trial, trouble=trouble)
        return replace(trial, expected=expected, leeway=SAME_STEADY_STATE)

    def peer(self, name: str, sample: Sample, module: str, *options: str) -> Trial:
        """Those on a GPU stop by the residual, which spares them a wait after every sweep."""
        settings = ["--stop", "residual"] if self.device == "cuda" else []
        return self.trial(
            name, name, sample, partial(run_peer, module, options, sample, self.cpus), *settings
        )

    def ceiling(self) -> Trial:
        return once(self.ours(CEILING, CEILING, self.shop.light(), "--measure-ceilings"))


def once(trial: Trial) -> Trial:
    return replace(trial, once=True)


def one_core(shop: Workshop) -> Place:
    return Place(shop, "core", "1 core", shop.cpus[-1:], "cpu")


def all_cores(shop: Workshop) -> Place:
    return Place(shop, "node", f"All {len(shop.cpus)} cores", shop.cpus, "cpu")


def the_gpu(shop: Workshop) -> Place:
    return Place(shop, "gpu", f"GPU + {len(shop.cpus)} cores", shop.cpus, "cuda")


def core(shop: Workshop, sizes: Sizes) -> Iterator[Trial]:
    """One core: each kernel and method, beside NumPy, Numba and plain C."""
    place, sample, light = one_core(shop), shop.typical(sizes.core), shop.light()
    yield once(place.peer("NumPy", light, "with_numpy"))
    yield once(place.peer("Numba", sample, "with_numba"))
    yield once(place.kernel("reference", light))
    yield place.peer("plain C", sample, "with_c")
    yield from (place.kernel(kernel, sample) for kernel in shop.cpu_kernels if kernel != "reference")
    # These would be over before the process had repaid its start-up.
    yield from (place.method(method, shop.typical(6 * sizes.core)) for method in ("leap", "steady"))
    yield place.ceiling()


def node(shop: Workshop, sizes: Sizes) -> Iterator[Trial]:
    """All cores: each method, beside parallel Numba."""
    place, sample = all_cores(shop), shop.spread(sizes.node)
    yield once(place.peer("Numba, parallel", shop.typical(sizes.core), "with_numba", "--parallel"))
    yield place.ours("jacobi", f"heatfarm `{shop.cpu_kernels[-1]}`", sample)
    yield from (place.method(method, sample) for method in ("leap", "steady"))
    yield place.ceiling()


def gpu(shop: Workshop, sizes: Sizes) -> Iterator[Trial]:
    """The GPU: every plan, with all cores and with four, beside CuPy and Numba CUDA."""
    place, few = the_gpu(shop), shop.typical(2 * sizes.core)
    yield once(place.peer("CuPy", few, "with_cupy"))
    yield once(place.peer("Numba CUDA", few, "with_numba_cuda"))
    yield once(place.kernel("cuda-simple", few))
    yield place.kernel("cuda-tiles", shop.everything)
    yield place.ceiling()
    if len(shop.cpus) > 4:
        yield Place(shop, "gpu4", "GPU + 4 cores", shop.cpus[:4], "cuda").kernel(
            "cuda-tiles", shop.everything
        )


def pipeline(shop: Workshop, sizes: Sizes) -> Iterator[Trial]:
    """The GPU's throughput and latency under --batch and --streams, and its binning kernels."""
    place, sample = the_gpu(shop), shop.spread(sizes.node)
    for name, batch, streams in [("task-serial", 1, 1), ("bulk", len(sample.ids), 1), ("overlapped", 16, 4)]:
        options = ["--batch", str(batch), "--streams", str(streams)]
        yield place.ours(name, f"{name}: `{' '.join(options)}`", sample, *options)
    yield place.ours("adaptive", "adaptive: the default", sample)
    alone = "10000" if "10000" in shop.everything.ids else shop.typical(1).ids[0]
    yield place.ours("alone", f"building {alone} alone", shop.sample(shop.data, [alone]))


def large(shop: Workshop, sizes: Sizes) -> Iterator[Trial]:
    """One large room, on a core and on the GPU, and how steady's time grows with a room."""
    hall, _ = shop.hall(sizes.hall)
    for place, sweeps in [(one_core(shop), 500), (the_gpu(shop), 5000)]:
        cap = ("--max-sweeps", sweeps)
        name = f"a room of {sizes.hall} × {sizes.hall}, {sweeps} sweeps"
        yield place.trial("hall", name, hall, place.starter(hall, *cap), *cap)
    place = one_core(shop)
    for key, side in [("small", sizes.hall // 2), ("large", sizes.hall * 2)]:
        hall, steady = shop.hall(side)
        start, name = place.starter(hall, "--method", "steady"), f"`steady`, a room of {side} × {side}"
        expected = {hall.ids[0]: steady}
        yield once(Trial(f"steady.{key}", place.name, name, hall, start, expected, 0, SAME_STEADY_STATE))


def tiny(shop: Workshop, sizes: Sizes) -> Iterator[Trial]:
    """The master's rate on tiny plans, and ten times as many of them."""
    place = all_cores(shop)
    expected = {building: answer for building, (answer, _) in shop.judge(shop.tiny(TINY_KINDS)).items()}
    for key, count in [("few", sizes.tiny // 10), ("many", sizes.tiny)]:
        sample = shop.tiny(count)
        copies = {name: expected[str(k % TINY_KINDS + 1)] for k, name in enumerate(sample.ids)}
        yield Trial(
            f"tiny.{key}", place.name, f"{count:,} tiny plans", sample, place.starter(sample), copies, 0
        )


SECTIONS = {section.__name__: section for section in (core, node, gpu, pipeline, large, tiny)}
