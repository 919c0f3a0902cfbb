"""Copies of program-scope variables, which only Intel's driver for CPUs has among ours."""

import pytest

from sandbox import OPENCL_PROGRAMS, SANITIZED, UNPACKED

INTEL = UNPACKED / "intel-opencl-rt/lib/intel-ocl-cpu/libintelocl.so"


@pytest.mark.skipif(SANITIZED, reason="the driver is not built for sanitizers")
@pytest.mark.skipif(
    not INTEL.exists(), reason="needs Intel's CPU driver: run 'scripts/install-dependencies usm'"
)
@pytest.mark.parametrize(
    "layer", [None, OPENCL_PROGRAMS / "libdiscrete_memory.so"], ids=["in_place", "discrete"]
)
def test_variables_are_copied(box, layer):
    server = box.serve(env={"OCL_ICD_VENDORS": INTEL, "OPENCL_LAYERS": layer})
    assert "SKIPPED" not in box.run_on(server.address, OPENCL_PROGRAMS / "test_variables").succeeds().out
