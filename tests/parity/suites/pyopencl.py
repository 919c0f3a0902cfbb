"""PyOpenCL's own tests, each in a process of its own because drivers crash in some."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from ..results import Values
from ..side import NotPassedError, Side, require
from ..suite import GUESTS, Suite, Test

EXAMPLES = Path("/usr/share/doc/python-pyopencl-doc/examples")
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "pyopencl_names"]
ENV = {"PYOPENCL_TEST": "0:0", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(GUESTS)}
# Start-up is most of a short test: keep the compiled test files, and start no BLAS threads.
FAST_START = {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}
# These see PoCL's vendor, and then raise an error unless the platform has PoCL's name too.
NEED_MIRROR = re.compile(r"::test_(enqueue_barrier_marker|unload_compiler|user_event)\[")


def run(name: str, side: Side) -> Values:
    # A copy, because the tests write beside themselves.
    folder = side.work / "examples"
    if not folder.exists():
        shutil.copytree(EXAMPLES, folder)
    mirror = {"YONDER_MIRROR": "1"} if NEED_MIRROR.search(name) else {}
    result = side.run([*PYTEST, "-rsx", name], ENV | FAST_START | mirror, cwd=folder, needs_kernels=False)
    verdicts = re.findall(r"^1 (x?passed|skipped|xfailed)\b", result.out, re.MULTILINE)
    require(verdicts, "no verdict")
    if not verdicts[-1].endswith("passed"):
        raise NotPassedError("skip")
    return {}


def find_tests() -> dict[str, Test]:
    listing = subprocess.run(
        [*PYTEST, "--collect-only"],
        env={**os.environ, **ENV, "PYTHONDONTWRITEBYTECODE": "1"},
        cwd=EXAMPLES,
        capture_output=True,
        text=True,
        check=False,
    )
    if listing.returncode:
        raise SystemExit(f"parity: cannot list PyOpenCL's tests\n{listing.stdout}{listing.stderr}")
    names = re.findall(r"^test_\w+\.py::.*", listing.stdout, re.MULTILINE)
    return {name: partial(run, name) for name in names}


SUITE = Suite(
    "pyopencl",
    packages=("python-pyopencl-doc", "python3-pyopencl", "python3-pytest", "python3-mako"),
    find_tests=find_tests,
    quick=("test_wrapper.py::*", "test_enqueue_copy.py::*"),
    sources=(Path("/usr/lib/python3/dist-packages/pyopencl/cl"),),
    timeout=600,
)
