"""MPICH 5, by its own ABI and the standard one, from an installed tree that has no library for it."""

import shutil

import pytest

from jobs import ONE_GHOST, messages, passed
from other_mpi import BUILD_PATIENCE, COMPILERS, OtherMpi
from sandbox import UNPACKED

PREFIX = UNPACKED.parent / "mpich5"
NO_COMPILER = {"PATH": "/nowhere"}
ANY_SOURCE = ["any_source_after_its_message", "any_source_reports_to_its_communicator"]

pytestmark = pytest.mark.skipif(
    not (PREFIX / "bin/mpicc_abi").exists(), reason="needs MPICH 5: run 'scripts/install-dependencies mpi5'"
)


@pytest.fixture
def mpi(request, box, installed, tmp_path):
    shutil.rmtree(installed / "lib/yonder")
    launcher = OtherMpi(PREFIX / "bin" / request.param, box, tmp_path)
    launcher.yonder = installed.rename(installed.with_name("moved elsewhere")) / "bin/yonder"
    yield launcher
    launcher.close()


def run_with_a_ghost(mpi):
    scenarios = ["world_size", "attribute_callbacks", "window_flavor", "errors_on_world"]
    assert messages(mpi.run("ghost_world", *scenarios, ranks=3, env=ONE_GHOST)) == []


@pytest.mark.parametrize("mpi", ["mpicc"], indirect=True)
def test_the_first_job_builds_and_later_ones_do_not(box, mpi):
    program = mpi.program("thread")
    fortran = mpi.program("fortran_mpif_h")  # its modules are of another gfortran
    box.env |= dict.fromkeys(COMPILERS)  # the wrapper's own is not installed
    job = mpi.run(program, "created_window", "large_message", "reduction", timeout=BUILD_PATIENCE)
    (notice,) = messages(job)
    assert "building the library for MPICH Version 5." in notice and f"{mpi.mpicc}" in notice

    box.env |= COMPILERS
    run_with_a_ghost(mpi)
    job = mpi.run(fortran, "--progress", ranks=3, env=ONE_GHOST | NO_COMPILER)
    assert job.out.splitlines() == ["progressed", "called at the end"]

    behind_a_script = mpi.start("/bin/sh", "-c", f"{program} large_message").succeeds()
    assert passed(behind_a_script) == ["large_message"] and messages(behind_a_script) == []
    mpi.run(program, *ANY_SOURCE, "any_source_serves_workers", ranks=4, hosts=2)


def run_across_hosts(mpi):
    """Receives from any source, whose message may have come first. A ghost has them too."""
    mpi.run("thread", *ANY_SOURCE, hosts=2)
    env = ONE_GHOST | {"CSP_ASYNC_MODE": "rma,pt2pt"}
    mpi.run("ghost_rma", "mutual_exclusion", ranks=5, hosts=2, env=env)
    mpi.run("ghost_offload", "ranks_of_one_ghost_get_their_own", ranks=6, hosts=2, env=env)


@pytest.mark.parametrize("mpi", ["mpicc_abi"], indirect=True)
def test_the_standard_abi_prepared_ahead(box, mpi):
    program = mpi.program("thread")
    prepared = box.start(mpi.yonder, "mpi", "--prepare", program).succeeds(BUILD_PATIENCE)
    assert prepared.err.endswith("mpicc_abi\n") and prepared.out == f"{mpi.libraries}\n"
    assert messages(mpi.run(program, "created_window", "large_message", "reduction", env=NO_COMPILER)) == []
    run_with_a_ghost(mpi)
    mpi.run("ghost_world_linked", ranks=3, yonder=False)
    run_across_hosts(mpi)
