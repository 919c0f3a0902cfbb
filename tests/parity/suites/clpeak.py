"""clpeak, which exits with 0 even after an error: every figure must be there."""

import re

from ..results import Values
from ..side import Side, require
from ..suite import Suite, each

MEASUREMENTS = ("kernel-latency", "global-bandwidth", "transfer-bandwidth")


def measure(name: str, side: Side) -> Values:
    command = ["clpeak", "--platform", "0", "--device", "0", f"--{name}"]
    out = side.run(command, needs_kernels=name != "transfer-bandwidth").out
    after_header = out.partition("Clock frequency")[2]
    figures = re.findall(r"^ +(\S.*?) *: (?:[\d.]+|inf)(?: us)?$", after_header, re.MULTILINE)
    require(figures and "Tests skipped" not in out, "clpeak did not finish measuring")
    return {"figures": ", ".join(figures)}


SUITE = Suite("clpeak", packages=("clpeak",), find_tests=each(measure, MEASUREMENTS))
