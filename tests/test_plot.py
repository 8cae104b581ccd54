"""Pictures: that they show the right things, and that users' text stays text."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from made_up import in_blocks, write_result, write_times
from program import heatfarm, read_group

needs_gnuplot = pytest.mark.skipif(not shutil.which("gnuplot"), reason="gnuplot is not installed")


def write_plan(name, shape=(12, 20), warm=25.0):
    domain, interior = np.full(shape, 5.0), np.zeros(shape, bool)
    interior[shape[0] // 4 : shape[0] - shape[0] // 4, 1:-1] = True
    domain[:, 0], domain[interior] = warm, 0
    Path("plans").mkdir(exist_ok=True)
    np.save(f"plans/{name}_domain.npy", domain)
    np.save(f"plans/{name}_interior.npy", interior)
    return domain, interior


def words_in(*arguments):
    heatfarm("plot", "-o", "a.svg", *arguments)
    texts = ElementTree.parse("a.svg").iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()).strip().replace("\u200b", "") for text in texts]


def with_gnuplot(body):
    """An environment whose gnuplot is a shell script."""
    Path("bin").mkdir()
    Path("bin/gnuplot").write_text(f"#!/bin/sh\n{body}\n")
    Path("bin/gnuplot").chmod(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def data_sent(block, *arguments):
    """The numbers that gnuplot is given to draw."""
    heatfarm("plot", *arguments, "-o", "a.svg", env=with_gnuplot("cat; echo"))
    lines = re.search(rf"\${block} << END\n(.*?)END", Path("a.svg").read_text(), re.DOTALL)[1]
    return np.loadtxt(lines.splitlines(), ndmin=2)


KINDS = {
    "plan plans a": ["Column (cells)", "Interior", "Warm wall, 25 °C", "Cold wall, 5 °C"],
    "field plans a": ["Row (cells)", "Temperature (°C)"],
    "convergence plans a": ["Sweeps", "Change or residual (°C)", "Tolerance for the change, 0.0001"],
    "histogram study/dynamic-1.h5": ["Mean temperature (°C)", "Average, 14.00 °C"],
    "timeline study/dynamic-4.h5": ["Time (s)", "Worker", "Solving", "Loading"],
    "speedup study": ["Workers", "Ideal", "Amdahl fit, F = 0.840"],
}


@needs_gnuplot
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_labelled_in_both_formats(kind):
    write_plan("a")
    write_times("study", {p: 100 * (0.16 + 0.84 / p) for p in (1, 2, 4)})
    assert set(KINDS[kind]) <= set(words_in(*kind.split()))
    heatfarm("plot", *kind.split(), "-o", "a.PNG")
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")


@needs_gnuplot
@pytest.mark.parametrize("kind", KINDS)
def test_every_title_names_walls_other_than_the_defaults(kind):
    write_plan("a")
    write_times("study", {1: 100, 4: 30})
    assert not any("walls at" in word for word in words_in(*kind.split()))
    write_times("study", {1: 100, 4: 30}, attributes={"warm_wall": 40.5})
    options = ["--warm-wall", 40.5] * ("plans" in kind)
    assert "Warm walls at 40.5 °C, cold walls at 5 °C" in words_in(*kind.split(), *options)


@needs_gnuplot
@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("plan plans a --max-sweeps 9", "--max-sweeps has no effect on plot plan"),
        ("histogram a.h5 --check-every 9", "--check-every has no effect on plot histogram"),
        ("field plans a --stop fixed --tol 1", "--tol has no effect with --stop fixed"),
        ("plan plans a --warm-wall 40 --cold-wall 0", "no wall is at 25 °C in building a"),
        ("field plans a --warm-wall 40", "no wall is at 25 °C in building a"),
    ],
)
def test_an_option_without_effect_gets_a_warning(line, warning):
    write_plan("a", warm=22)
    write_result("a.h5", in_blocks([1, 1], 1))
    (said,) = heatfarm("plot", *line.split(), "-o", "a.svg").stderr.splitlines()
    assert warning in said


@needs_gnuplot
@pytest.mark.parametrize("character", ["\uffff", "\ufffe"])
def test_a_noncharacter_leaves_the_svg_well_formed(character):
    _, interior = write_plan(f"a{character}z")
    assert f"Building a???z: {interior.sum()} interior cells" in words_in("plan", "plans", f"a{character}z")


@needs_gnuplot
def test_the_field_is_the_one_that_run_finds():
    write_plan("a")
    options = ["--warm-wall", 40, "--stop", "residual", "--check-every", 7]
    heatfarm("run", "plans", "-o", "a.h5", "--device", "cpu", *options)
    row = read_group("a.h5")
    title = f"Building a: mean {row['mean_temp'][0]:#.4g} °C after {row['sweeps'][0]} sweeps"
    assert {title, "40"} <= set(words_in("field", "plans", "a", *options))


@needs_gnuplot
@pytest.mark.parametrize(("shape", "warm"), [((1, 3), 25), ((4, 3000), 25), ((8, 8), 1e100), ((8, 8), 5)])
@pytest.mark.parametrize("kind", ["plan", "field", "convergence"])
def test_odd_plans_can_be_drawn(kind, shape, warm):
    write_plan("a", shape, warm)
    assert any(word.startswith("Building a: ") for word in words_in(kind, "plans", "a"))


def test_convergence_is_that_of_plain_sweeps():
    domain, interior = write_plan("a", (40, 40))
    field, expected = np.pad(domain, 1), []

    def neighbours():
        return field[1:-1, :-2] + field[1:-1, 2:] + field[:-2, 1:-1] + field[2:, 1:-1]

    while not expected or expected[-1][1] >= 1e-4:
        new = 0.25 * neighbours()[interior]
        change = abs(new - field[1:-1, 1:-1][interior]).max()
        field[1:-1, 1:-1][interior] = new
        expected.append((len(expected) + 1, change, np.linalg.norm(neighbours()[interior] - 4 * new)))
    samples = data_sent("samples", "convergence", "plans", "a")
    assert (samples[0, 0], samples[-1, 0]) == (1, len(expected))
    np.testing.assert_allclose(samples, np.array(expected)[samples[:, 0].astype(int) - 1], rtol=1e-7)


@pytest.mark.parametrize(("buildings", "workers"), [(12, 4), (4000, 4), (6000, 200)])
def test_a_timelines_area_is_the_time_spent_solving(buildings, workers):
    write_result("a.h5", in_blocks([1] * buildings, workers, load=0.25, gap=0.5))
    start, end, top, bottom = data_sent("activity0", "timeline", "a.h5").T
    workers_a_band, filled = -(-workers // 64), 0.84
    assert (end - start) @ (bottom - top) / filled * workers_a_band == pytest.approx(
        0.75 * buildings, rel=0.03
    )


@needs_gnuplot
@pytest.mark.parametrize(
    "name",
    [
        "`touch made`",
        "'; system 'touch made",
        '"; system "touch made',
        "a_b^c{d}@x$1%s\\",
        "<b>&#x0;]]>\\U+0041é",
    ],
)
def test_ids_and_paths_stay_text(name):
    _, interior = write_plan(name)
    assert f"Building {name}: {interior.sum()} interior cells" in words_in("plan", "--", "plans", name)
    write_result(f"{name}.h5", in_blocks([1, 1], 1))
    assert f"{name}.h5: 2 buildings" in words_in("histogram", f"{name}.h5")
    heatfarm("plot", "timeline", f"{name}.h5", "-o", f"|{name}.png")
    assert sorted(os.listdir()) == sorted(["plans", "a.svg", f"{name}.h5", f"|{name}.png"])


def test_without_gnuplot_plot_says_how_to_get_it_and_the_rest_works():
    write_result("a.h5", in_blocks([1, 1], 1))
    bare = {"PATH": str(Path.cwd())}
    assert (
        "apt install gnuplot" in heatfarm("plot", "timeline", "a.h5", "-o", "a.png", env=bare, code=1).stderr
    )
    heatfarm("report", "a.h5", "-o", "a.html", env=bare)
    assert sorted(os.listdir()) == ["a.h5", "a.html"]


def test_a_failing_gnuplot_is_quoted_and_spoils_no_picture():
    write_result("a.h5", in_blocks([1, 1], 1))
    Path("a.png").write_text("earlier")
    env = with_gnuplot('echo half; [ "$1" = --version ] || { echo "no such terminal" >&2; exit 1; }')
    assert "no such terminal" in heatfarm("plot", "timeline", "a.h5", "-o", "a.png", env=env, code=1).stderr
    assert Path("a.png").read_text() == "earlier"


@needs_gnuplot
@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("plan plans a", 2, "-o FILE.png"),
        ("plan plans a -o a.h5", 2, "ends in .png or .svg"),
        ("field plans -o a.png", 2, "plot field DATA ID"),
        ("histogram a.h5 -o a.png --tol 1", 2, "solves nothing"),
        ("convergence plans a -o a.png --method steady", 2, "does none"),
        ("convergence plans a -o a.png --max-sweeps 0", 1, "no convergence to draw"),
        ("plan plans b -o a.png", 1, "b_domain.npy"),
        ("plan plans a -o absent/a.png", 1, "cannot write absent/a.png"),
        ("speedup a.h5 -o a.png", 1, "no speedup to draw"),
    ],
)
def test_mistakes_are_explained(line, code, words):
    write_plan("a")
    write_result("a.h5", in_blocks([1, 1], 2))
    assert words in heatfarm("plot", *line.split(), code=code).stderr
    assert sorted(os.listdir()) == ["a.h5", "plans"]
