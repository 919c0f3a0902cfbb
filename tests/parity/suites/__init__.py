"""Every suite, roughly the cheapest first."""

from . import (
    clblast,
    clinfo,
    clpeak,
    darktable,
    ffmpeg,
    hashcat,
    moving,
    opencv,
    openmm,
    piglit,
    pyfai,
    pyopencl,
    sycl,
)

MODULES = (
    clinfo,
    clpeak,
    ffmpeg,
    opencv,
    pyfai,
    openmm,
    hashcat,
    clblast,
    darktable,
    moving,
    sycl,
    piglit,
    pyopencl,
)
SUITES = {module.SUITE.name: module.SUITE for module in MODULES}
