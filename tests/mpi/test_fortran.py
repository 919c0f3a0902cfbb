"""Fortran programs see the same MPI as C ones, by each binding and under each engine."""

import pytest


@pytest.fixture(params=["mpif_h", "use_mpi", "use_mpi_f08"])
def program(request, mpi):
    path = mpi.program(f"fortran_{request.param}")
    if not path.exists():
        pytest.skip("needs gfortran")
    return path


def test_the_plain_mpi_passes_the_same_checks(mpi, program):
    assert mpi.run(program, yonder=False).out.splitlines() == ["called at the end"]


@pytest.mark.parametrize("ghosts", [0, 1], ids=["thread", "ghosts"])
def test_engine(mpi, program, ghosts):
    env = {"CSP_NG": ghosts} if ghosts else {}
    job = mpi.run(program, "--progress", ranks=2 * (1 + ghosts), hosts=2, env=env)
    assert job.out.splitlines() == ["progressed", "called at the end"]
