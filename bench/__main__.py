"""Times heatfarm beside what users would write instead. Exits with 1 if any answer is wrong."""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

from bench import tables
from bench.programs import ROOT, Failed, Skipped, execute
from bench.sections import SECTIONS, Sizes
from bench.trials import Trial, repeat
from bench.workshop import Workshop


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python3 -m bench",
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {name:10}{made.__doc__}" for name, made in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="default: all")
    add("--data", type=Path, metavar="DIR", help="a folder of plans; default: 200 generated ones")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR", help="where heatfarm was built")
    add("--repeats", type=positive, default=3, metavar="N", help="runs for each median (default 3)")
    add("--budget", type=float, default=math.inf, metavar="SECONDS", help="leave out repeats that end later")
    add("--sample", type=positive, default=Sizes.core, metavar="N", help="buildings for one core (default 4)")
    add("--smoke", action="store_true", help="shrink everything, to test the benchmark itself")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    if arguments.data and not any(arguments.data.glob("*_domain.npy")):
        parser.error(f"{arguments.data} is not a folder of plans")
    return arguments


def heading(shop: Workshop, arguments: argparse.Namespace) -> str:
    devices = ", ".join(device["name"] for device in shop.info["devices"])
    plans = f"plans in {arguments.data}" if arguments.data else "generated plans"
    return (
        f"heatfarm {shop.info['version']} ({shop.info['build']['compiler']}) on {devices}; "
        f"{len(shop.everything.ids):,} {plans}.\n"
        "Medians of checked runs. Updates are cells × plain sweeps, however few were really computed."
    )


def binning(shop: Workshop) -> tuple[str, bool]:
    """The binning kernels' own table, and whether they failed."""
    try:
        if not shop.has_gpu:
            raise Skipped("no usable GPU")
        return execute([shop.build / "bench/binning"])[0].strip(), False
    except Skipped as reason:
        return f"Binning skipped: {reason}", False
    except Failed as reason:
        return f"Binning FAILED: {reason}", True


def first_round(shop: Workshop, sizes: Sizes, section: str) -> list[Trial]:
    trials = list(SECTIONS[section](shop, sizes))
    for trial in trials:
        trial.attempt()
    return trials


def benchmark(arguments: argparse.Namespace, scratch: Path) -> bool:
    """Prints the tables, and returns whether every answer was right."""
    began = time.monotonic()
    sizes = Sizes(core=2, node=6, tiny=1000, hall=64) if arguments.smoke else Sizes(core=arguments.sample)
    data = arguments.data and arguments.data.resolve()
    shop = Workshop(arguments.build.resolve(), scratch, data, sizes.node, 64 if arguments.smoke else 512)
    chosen = dict.fromkeys(arguments.sections or SECTIONS)
    sections = {name: first_round(shop, sizes, name) for name in chosen}
    bins, bins_failed = binning(shop) if "pipeline" in sections else ("", False)
    repeat(list(sections.values()), arguments.repeats, began + arguments.budget)

    trials = [trial for section in sections.values() for trial in section]
    modes = sections.pop("pipeline", [])
    parts = [
        heading(shop, arguments),
        tables.speeds([trial for section in sections.values() for trial in section]) if sections else "",
        tables.pipelines(modes) if modes else "",
        bins,
        tables.targets(trials, shop.cpu_kernels[-1]),
        f"The benchmark took {time.monotonic() - began:.0f} s.",
    ]
    print("\n\n".join(filter(None, parts)))
    return not bins_failed and not any(isinstance(trial.trouble, Failed) for trial in trials)


def main() -> int:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="heatfarm-bench-") as scratch:
            return 0 if benchmark(arguments, Path(scratch)) else 1
    except (Skipped, Failed) as trouble:
        print(f"bench: cannot run: {trouble}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
