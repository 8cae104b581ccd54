"""The report's page: whole, small, self-contained, and with users' text as text."""

import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from made_up import in_blocks, one_after_another, write_result, write_times
from program import heatfarm


class Page(HTMLParser):
    """Checks that elements are closed in order, and keeps the tags, attributes and each section's text."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.attributes, self.open, self.sections = source, [], [], [], {"": ""}
        self.feed(source)
        assert not self.open
        assert not re.search(r"\b(nan|inf)\b", source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs
        self.open += [tag] * (tag != "meta")
        if tag == "section":
            self.sections[dict(attrs)["id"]] = ""

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.sections[next(reversed(self.sections))] += data


def page_of(*arguments):
    heatfarm("report", *arguments, "-o", "page.html")
    return Page(Path("page.html").read_text(encoding="utf-8"))


def test_a_study_fills_every_section_and_needs_nothing_else():
    ceilings = {"peak_flops": 16e9, "peak_cache_bandwidth": 60e9, "peak_bandwidth": 10e9}
    write_times("study", {1: 48, 2: 25, 4: 15}, workers=ceilings)
    write_times("study", {1: 48, 2: 30, 4: 24}, workers=ceilings, schedule="static")
    page = page_of("study", "--forecast", "16,10000")
    expected = {
        "findings": "The cores slow each other",
        "speedup": "Static against dynamic",
        "efficiency": "Load balance",
        "timelines": "b47: load 0 s, solve 2.00 s",
        "phases": "120 MB",
        "scores": "Peak, 16.0 GFLOP/s",
        "forecast": "not a measurement",
        "setup": "a compiler",
        "glossary": "Karp",
    }
    assert list(page.sections)[1:] == list(expected)
    for section, words in expected.items():
        assert words in page.sections[section]
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    assert all(value[1:] in expected for name, value in page.attributes if name in ["href", "src"])
    assert "url(" not in page.source


def test_what_has_no_data_reads_not_measured():
    write_result("a.h5", in_blocks([1] * 8, 4), run={"process_seconds": np.nan}, workers={"peak_memory": 0})
    page = page_of("a.h5")
    assert "Speedup: not measured" in page.sections["speedup"]
    assert "Roofline: not measured" in page.sections["scores"]
    assert page.sections["phases"].count("not measured") == 3, "finishing, and both peaks of memory"


@pytest.mark.parametrize("workers", [1, 16, 64, 1000])
def test_4571_ragged_buildings_stay_under_2_mb(workers):
    random = np.random.default_rng(5)
    for schedule in ["static", "dynamic"]:
        blocks = np.array_split(random.exponential(size=4571), workers)
        traces = [one_after_another(block, load=0.3, gap=0.4) for block in blocks]
        write_result(f"study/{schedule}.h5", traces, run={"schedule": schedule})
    page = page_of("study")
    assert "Height is the share" in page.sections["timelines"]
    assert len(page.source.encode()) < 2_000_000


def test_users_text_stays_text():
    text = "<b id='x'>\"&amp;</title><script>%s%n"
    traces = [one_after_another([1]), one_after_another([9])]
    parts = {"run": dict.fromkeys(["command", "data", "job_id", "build", "version"], text)}
    parts["workers"] = {"host": text, "model": text, "kernel": "<u>", "peak_flops": 16e9}
    write_result("<em>.h5", traces, buildings={"building_id": ["\x1b[2J", text]}, **parts)
    write_result("other.h5", traces, buildings={"building_id": ["\x1b[2J", text]})
    page = page_of("<em>.h5", "other.h5", "--forecast", 4)
    assert not {"script", "em", "u"} & set(page.tags)
    assert ("id", "x") not in page.attributes
    assert "\x1b" not in page.source
    for section in ["findings", "timelines", "scores", "forecast", "setup"]:
        assert text in page.sections[section]


def test_a_noncharacter_does_not_reach_the_page():
    text = "a\uffffz"
    parts = {"run": dict.fromkeys(["command", "data", "job_id", "build", "version"], text)}
    parts["workers"] = dict.fromkeys(["host", "model", "kernel"], text) | {"peak_flops": 16e9}
    write_result(f"{text}.h5", in_blocks([1, 9], 2), buildings={"building_id": ["b", text]}, **parts)
    page = page_of(f"{text}.h5", "--forecast", 4)
    assert "\uffff" not in page.source and "a???z: load" in page.sections["timelines"]


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0, 0.0, 1e-300, 1e300])
def test_nonsense_in_a_time_or_a_ceiling_breaks_nothing(value):
    places = {
        "buildings": ["started", "load_seconds", "solve_seconds", "finished"],
        "run": ["seconds", "startup_seconds", "process_seconds", "start_time"],
        "workers": ["busy_seconds", "peak_flops", "peak_bandwidth"],
    }
    write_result("one.h5", in_blocks([1] * 4, 1))
    for part, columns in places.items():
        for column in columns:
            parts = {"workers": {"peak_flops": 16e9, "peak_bandwidth": 1e10}}
            parts[part] = parts.get(part, {}) | {column: value}
            write_result("two.h5", in_blocks([1] * 4, 2), **parts)
            assert "run on" in page_of("one.h5", "two.h5", "--forecast", 3).sections["findings"]


def test_the_page_cannot_replace_a_result(tmp_path):
    before = (tmp_path / write_result("a.h5", in_blocks([1], 1))).read_bytes()
    assert "ends in .html" in heatfarm("report", "a.h5", "-o", "a.h5", code=2).stderr
    assert (tmp_path / "a.h5").read_bytes() == before
    assert "cannot write absent/a.html" in heatfarm("report", "a.h5", "-o", "absent/a.html", code=1).stderr
