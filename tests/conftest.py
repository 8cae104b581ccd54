"""Fixtures and plugins for every test."""

import pytest
from program import usable_kernels

pytest_plugins = ["skips", "parallel", "quick"]

KERNELS = ["reference", "portable", "avx2", "avx512", "cuda-simple", "cuda-tiles"]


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
