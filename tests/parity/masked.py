"""Tests that pass natively and need a capability that Yonder masks."""

from .results import Outcome

# Test: (the one verdict that is excused, why).
MASKED = {
    "pyopencl/test_wrapper.py::test_fine_grain_svm[device]": (
        "skip",
        "fine-grained SVM needs memory that host and device share",
    ),
    **{
        f"sycl/{nodes}-oneapi-dotProduct": ("fail", "SYCL's graphs need cl_khr_command_buffer")
        for nodes in ("one", "two")
    },
}


def excuse(test: str, remote: Outcome) -> str | None:
    verdict, reason = MASKED.get(test, (None, None))
    return reason if verdict == remote.verdict else None
