"""Has setuptools build libheatfarm with the Makefile. The package's description is in pyproject.toml."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

LIBRARY = "libheatfarm.so.0"


def read_version() -> str:
    return str(re.findall(r'#define HEATFARM_VERSION "(.*)"', Path("common/version.h").read_text())[0])


class BuildLibrary(build_ext):
    """The one "extension" is a plain shared library, which the package loads through ctypes."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")[:-1], LIBRARY)

    def build_extension(self, ext: Extension) -> None:
        # Make cannot take a space in a path, so its folder is relative. It reads CUDA, NVCC, CUDA_ARCHS and
        # CC from the environment.
        build = "build/package/make"
        without = ["MPICC=", "HDF5_CFLAGS=", "HDF5_LIBS=", "LIBZIP=0"]
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        try:
            subprocess.run(
                ["make", jobs, f"BUILD={build}", "CFLAGS=-O3", *without, f"{build}/lib/{LIBRARY}"], check=True
            )
        except FileNotFoundError:
            raise CompileError("make was not found. heatfarm needs GNU make and a C compiler.") from None
        except subprocess.CalledProcessError:
            raise CompileError(
                "libheatfarm could not be built, for the reason above. It needs Linux and a C11 compiler. If "
                "nvcc is at fault, set CUDA=0 in the environment to build without it."
            ) from None
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        self.copy_file(f"{build}/lib/{LIBRARY}", str(target))


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=read_version(),
    ext_modules=[Extension("heatfarm.libheatfarm", sources=[])],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": WheelForAnyPython},
    options={"build": {"build_base": "build/package"}},  # build/lib is the Makefile's
)
