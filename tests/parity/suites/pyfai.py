"""pyFAI's azimuthal integration."""

from ..results import Values
from ..side import Side
from ..suite import Suite, each, run_guest


def integrate(algorithm: str, side: Side) -> Values:
    return run_guest(side, "pyfai_rings.py", algorithm)


SUITE = Suite(
    "pyfai",
    packages=("python3-pyfai", "python3-pyopencl"),
    # Not "csr": on native PoCL 3.1 it drops pixels in some runs.
    find_tests=each(integrate, ("lut", "histogram")),
    mirror=True,  # pyFAI works round a driver's limits by the platform's name
)
