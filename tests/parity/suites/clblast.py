"""CLBlast's tests, which compare each routine's arrays on the device with a CPU BLAS."""

import re

from ..results import Values
from ..side import Side, require
from ..suite import Suite, each

# A map, a reduction, two of level 2, a matrix copy, a batch and the matrix product.
ROUTINES = ("axpy", "dot", "gemv", "ger", "omatcopy", "axpybatched", "gemm")


def check(routine: str, side: Side) -> Values:
    out = side.run([f"clblast_test_x{routine}"]).out
    passed, failed = (
        sum(map(int, re.findall(rf"(\d+) test\(s\) {verdict}", out))) for verdict in ("passed", "failed")
    )
    require(passed and not failed, f"{passed} passed, {failed} failed")
    # A build that fails counts as skipped, which the number of passes shows.
    return {"passed": str(passed)}


SUITE = Suite("clblast", packages=("clblast-tests",), find_tests=each(check, ROUTINES))
