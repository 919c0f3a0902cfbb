"""Ghosts from start to end, and the jobs that cannot have them."""

import shutil
import subprocess
import time

import pytest

from jobs import ONE_GHOST, TIMED_OUT, messages, on_mpich, on_openmpi
from processes import cpu_seconds, wait_until
from sandbox import SOURCE


@pytest.mark.parametrize(
    ("env", "ranks", "ghosts"),
    [({"CSP_NG": 2}, 1, 2), ({"CSP_NG": 0}, 3, 0), ({}, 3, 0)],
    ids=["2", "0", "thread"],
)
@on_mpich
def test_ghosts_never_enter_the_program(mpi, env, ranks, ghosts):
    job = mpi.run("ghost_life", ranks=3, env=env)
    assert f"{ranks} ranks, {ghosts} ghosts" in job.out
    assert job.out.count("exit handler") == ranks


def test_idle_ghosts_sleep(mpi):
    work = mpi.box.work
    job = mpi.start("ghost_life", "--idle", ranks=3, env=ONE_GHOST)
    wait_until((work / "idle").exists, "the ranks to be idle")
    (ghost,) = (mark.name.removeprefix("ghost-") for mark in work.glob("ghost-*"))
    before = cpu_seconds(ghost)
    time.sleep(0.5)
    used = cpu_seconds(ghost) - before
    (work / "measured").touch()
    job.succeeds()
    assert used < 0.05


@on_openmpi  # MPICH cannot spawn over UCX
def test_spawned_processes_have_no_ghosts(mpi):
    job = mpi.run("ghost_life", "--spawn", ranks=3, env=ONE_GHOST | {"OMPI_MCA_btl": "self,vader,tcp"})
    assert "2 ranks, 1 ghosts" in job.out
    assert "2 ranks, 0 ghosts" in job.out


def check_refusal(job, complaint):
    (message,) = messages(job)
    assert complaint in message
    assert job.status not in (0, TIMED_OUT)
    assert "ghosts\n" not in job.out


def test_node_with_too_few_ranks(mpi):
    job = mpi.start("ghost_life", ranks=3, hosts=2, env=ONE_GHOST)
    check_refusal(job, "CSP_NG=1 leaves the program no rank on second, which has 1")


def test_job_with_too_few_ranks(mpi):
    check_refusal(mpi.start("ghost_life", env={"CSP_NG": 2}), "CSP_NG=2 leaves the program no rank")


@pytest.mark.parametrize(
    "setting", ["CSP_NG=-1", "CSP_NG=two", "CSP_ASYNC_CONFIG=maybe", "YONDER_TIMEOUT=soon"]
)
def test_bad_setting(mpi, setting):
    name, value = setting.split("=")
    check_refusal(mpi.start("ghost_life", env=ONE_GHOST | {name: value}), f"{name} is '{value}'; set it to")


@pytest.mark.parametrize("setting", ["CSP_NG=2", "CSP_NG=0", "CSP_NG=", "CSP_ASYNC_MODE=pt2pt"])
def test_settings_that_differ_between_ranks(mpi, setting):
    script = f'[ "${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}}" = 0 ] && export {setting}; exec "$0"'
    env = ONE_GHOST | {"LD_PRELOAD": mpi.libraries / "libyonder-mpi.so"}
    job = mpi.start("/bin/sh", "-c", script, mpi.program("ghost_life"), ranks=3, yonder=False, env=env)
    check_refusal(job, f"{setting.split('=')[0]} differs between ranks")


@on_mpich
def test_header_serves_cxx(mpi):
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    source = """#include <casper.h>
        static_assert(CASPER_NUMVERSION == 10000102, CASPER_VERSION CASPER_RELEASE_DATE CASPER_BUILD_INFO);
        int main() { int ghosts = 1; return CSP_ghost_size(&ghosts) || ghosts; }"""
    program, folder = mpi.box.work / "program", mpi.libraries
    link = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lcasper", "-o", program]
    subprocess.run(["c++", f"-I{SOURCE}/include", "-xc++", "-", *link], input=source, text=True, check=True)
    subprocess.run([program], check=True)
