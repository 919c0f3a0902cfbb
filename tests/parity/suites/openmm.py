"""OpenMM's OpenCL platform."""

from ..results import Values
from ..side import Side
from ..suite import Suite, each, run_guest


def simulate(method: str, side: Side) -> Values:
    return run_guest(side, "openmm_fluid.py", method)


SUITE = Suite(
    "openmm",
    packages=("python3-simtk", "libopenmm-plugins"),
    find_tests=each(simulate, ("CutoffPeriodic", "PME")),
)
