"""What jobs do around MPI: they read input, take signals, and work on after MPI_Finalize."""

import os
import signal

import pytest

from jobs import ONE_GHOST, TIMED_OUT, on_mpich
from processes import wait_until, wait_until_gone
from sandbox import YONDER


def processes(mpi):
    return [int(mark.name.removeprefix("process-")) for mark in mpi.box.work.glob("process-*")]


def signal_all(mpi, number):
    for pid in processes(mpi):
        os.kill(pid, number)


@pytest.mark.parametrize("env", [ONE_GHOST, {}], ids=["ghosts", "thread"])
def test_input_output_and_status_are_the_programs(mpi, env):
    numbers = range(1, 10_000)  # MPICH's launcher itself fails on input that outgrows a pipe unread
    job = mpi.start("ghost_habits", "filter", ranks=1 + len(env), env=env)
    job.tell("".join(f"{number}\n" for number in numbers))
    job.popen.stdin.close()
    assert job.wait().status == 3
    assert job.out.splitlines() == ["prologue", f"sum {sum(numbers)}", "exit handler"]


def test_signals_that_the_program_handles_pass_the_ghosts_by(mpi):
    job = mpi.start("ghost_habits", "signals", env=ONE_GHOST).await_output("ready")
    signal_all(mpi, signal.SIGVTALRM)
    signal_all(mpi, signal.SIGTERM)
    job.await_output("told\ntold\n")
    (mpi.box.work / "release-0-0").mkdir()
    assert job.succeeds().out.count("told") == 2


def test_a_signal_that_ends_the_ranks_ends_the_job(mpi):
    job = mpi.start("ghost_habits", "signals", env=ONE_GHOST).await_output("ready")
    signal_all(mpi, signal.SIGINT)
    assert job.wait().status not in (0, TIMED_OUT)
    wait_until_gone(processes(mpi))


@on_mpich
def test_ghosts_follow_their_ranks_without_the_launcher(mpi):
    """As under srun, which lets the other tasks run on. The shells hide from the launcher what has ended."""
    script = f'"{YONDER}" mpi -- "$0" signals; echo "status $?"; exec sleep 60'
    program = mpi.program("ghost_habits")
    job = mpi.start("/bin/sh", "-c", script, program, ranks=3, yonder=False, env={"CSP_NG": 2})
    job.await_output("ready")
    signal_all(mpi, signal.SIGALRM)
    wait_until(lambda: job.out.count("status 0") == 2, "the ghosts to exit")
    assert f"status {128 + signal.SIGALRM}" in job.out
