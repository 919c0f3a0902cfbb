import os
from pathlib import Path

import pytest

from system.conftest import box, installed, pytest_runtest_makereport, pytest_sessionfinish  # noqa: F401

pytest.register_assert_rewrite("jobs", "other_mpi")

from jobs import Mpi  # noqa: E402
from other_mpi import OtherMpi  # noqa: E402
from sandbox import MPI_FAMILIES  # noqa: E402


@pytest.fixture(scope="session")
def kept(tmp_path_factory):
    """For what is built for an OtherMpi."""
    return tmp_path_factory.mktemp("kept")


@pytest.fixture(params=MPI_FAMILIES)
def mpi(request, box, kept):  # noqa: F811
    other = os.environ.get("YONDER_TEST_MPICC")
    launcher = OtherMpi(Path(other), box, kept) if other else Mpi(request.param, box)
    if launcher.family != request.param:
        pytest.skip(f"YONDER_TEST_MPICC is not of {request.param}")
    if other:
        assert launcher.libraries.exists()  # and so is built now, not in the job of a test
    yield launcher
    launcher.close()
