"""Intel's SYCL compiler and its OpenCL driver for CPUs, from conda-forge."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PACKAGES = ("dpcpp_linux-64=2025.3.2", "intel-opencl-rt=2025.3.2")
DRIVER = "lib/intel-ocl-cpu/libintelocl.so"


def micromamba(*words: str | Path) -> None:
    if not shutil.which("micromamba"):
        raise SystemExit("parity: the sycl suite needs micromamba")
    if subprocess.run(["micromamba", *words], check=False).returncode:
        raise SystemExit(f"parity: failed: micromamba {' '.join(map(str, words))}")


@functools.cache
def prefix() -> Path:
    """Return the conda environment, which is made if it is not there."""
    tools = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "yonder-tools")
    folder = Path(os.environ.get("PARITY_SYCL_PREFIX") or tools / "sycl").absolute()
    if not (folder / "bin/icpx").exists() or not (folder / DRIVER).exists():
        verb = "install" if (folder / "conda-meta").exists() else "create"
        micromamba(verb, "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", *PACKAGES)
    return folder


def environment() -> dict[str, str]:
    return {"OCL_ICD_VENDORS": str(prefix() / DRIVER)}


@functools.cache
def build(source: Path) -> Path:
    folder = tempfile.mkdtemp(prefix="parity-sycl-")
    atexit.register(shutil.rmtree, folder)
    program = Path(folder, source.stem)
    options = ["-fsycl", "-O1", f"-Wl,-rpath,{prefix() / 'lib'}"]
    micromamba("run", "--prefix", prefix(), "icpx", *options, source, "-o", program)
    return program
