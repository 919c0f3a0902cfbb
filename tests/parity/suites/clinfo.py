"""clinfo: the first device must describe itself the same way, but for what Yonder masks."""

import re

from ..results import Values
from ..side import Side, require
from ..suite import Suite

MASKED = re.compile(
    "EXTENSIONS"  # only those that are forwarded
    "|SVM_CAPABILITIES"  # fine-grained SVM
    "|EXECUTION_CAPABILITIES"  # native kernels
    "|COMMAND_BUFFER"
    "|HOST_UNIFIED_MEMORY"  # the device is elsewhere
)
# PoCL derives these from the state of the machine when it starts.
UNSTEADY = re.compile("GLOBAL_MEM_SIZE|MAX_MEM_ALLOC_SIZE|MAX_CLOCK_FREQUENCY")


def describe(side: Side) -> Values:
    out = side.run(["clinfo", "--raw"], needs_kernels=False).out
    rows = re.findall(r"^\[\S+/0\] +(CL_\w+) *(.*)", out, re.MULTILINE)
    properties = dict(reversed(rows))  # the first platform's win
    require("CL_DEVICE_NAME" in properties, "no device")
    return {
        name: value.strip()
        for name, value in properties.items()
        if not MASKED.search(name) and not UNSTEADY.search(name)
    }


SUITE = Suite("clinfo", packages=("clinfo",), find_tests=lambda: {"device": describe}, timeout=120)
