"""Fixtures and options for every test."""

import pytest
from program import usable_kernels

KERNELS = ["reference", "portable", "avx2", "avx512", "cuda-simple", "cuda-tiles"]


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which is not allowed here: {report.longrepr[-1]}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and "cuda-tiles" not in usable_kernels():
        pytest.skip("needs a GPU, and a build with CUDA")


@pytest.fixture(params=[pytest.param(k, marks=[pytest.mark.gpu] * k.startswith("cuda")) for k in KERNELS])
def kernel(request):
    """Runs a test once for each kernel."""
    if request.param not in usable_kernels():
        pytest.skip(f"this machine cannot run {request.param}")
    return request.param


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test works in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
