"""The folders include only what docs/architecture.md says that they may."""

import re

import pytest
from program import ROOT

ROWS = re.findall(r"^\| `(\w+)/` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
ALLOWED = {folder: set(re.findall(r"`(\w+)`", allowed)) for folder, allowed in ROWS}
FOLDERS = ["common", "kernels", "results", "worker", "master", "farm", "analysis", "jobs"]


def sources(*folders):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    return {path: path.read_text() for path in paths if path.suffix in {".c", ".h", ".cu", ".cuh"}}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_those_below_it(folder):
    assert sources(folder)
    for path, text in sources(folder).items():
        included = {name.split("/")[0] for name in re.findall(r'#\s*include "([^"]+)"', text)}
        assert included <= ALLOWED[folder] | {folder}, path


@pytest.mark.parametrize(
    ("pattern", "home"),
    [(r"#include <mpi", "farm"), (r"#include <(hdf5|H5)", "results"), (r"(?<![\w.])exit\(", "cli")],
)
def test_mpi_hdf5_and_exit_each_stay_in_one_folder(pattern, home):
    users = [path for path, text in sources(*FOLDERS, "cli").items() if re.search(pattern, text)]
    assert {path.relative_to(ROOT).parts[0] for path in users} == {home}
