"""OpenCV's transparent API, which turns to the CPU without a word."""

from ..results import Values
from ..side import Side, require
from ..suite import Suite, each, run_guest

OPERATIONS = ("blur", "canny", "colour", "equalize", "erode", "region", "resize", "warp")


def apply(operation: str, side: Side) -> Values:
    cache = side.work / operation
    env = {
        "OPENCV_OPENCL_DEVICE": ":CPU|GPU:0",
        "OPENCV_OPENCL_RAISE_ERROR": "1",
        "OPENCV_OPENCL_CACHE_DIR": str(cache),
    }
    values = run_guest(side, "opencv_filter.py", operation, env)
    programs = sorted(path.name for path in cache.rglob("*.bin"))
    require(programs, "OpenCV built no OpenCL program")
    return {**values, "programs": " ".join(programs)}


SUITE = Suite("opencv", ("python3-opencv",), find_tests=each(apply, OPERATIONS), timeout=300)
