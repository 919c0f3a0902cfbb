import pytest

from system.conftest import box, installed, pytest_runtest_makereport, pytest_sessionfinish  # noqa: F401

pytest.register_assert_rewrite("jobs")

from jobs import Mpi  # noqa: E402
from sandbox import MPI_FAMILIES  # noqa: E402


@pytest.fixture(params=MPI_FAMILIES)
def mpi(request, box):  # noqa: F811
    launcher = Mpi(request.param, box)
    yield launcher
    launcher.close()
