"""Ghosts are chosen as the settings say, and the program cannot tell that they are there."""

import os
import re

import pytest

from jobs import ONE_GHOST, TIMED_OUT, messages
from sandbox import CMAKE_CACHE

SCENARIOS = [
    *("world_size", "name_and_handle", "derived_communicators", "file_on_world", "session_world"),
    *("session_sets", "partitioned_message", "environment"),
    *("predefined_attributes", "attribute_callbacks", "window_flavor"),
    *("errors_on_world", "errors_without_communicator", "freeing_the_world", "handlers_are_inherited"),
    *("errors_on_self_and_intercommunicator", "errors_on_window", "many_handlers"),
    "attributes_at_the_end",
]


def seen(job):
    return re.findall(r"^seen (.*)", job.out, re.M)


def only_complaint(job):
    assert job.wait().status not in (0, TIMED_OUT)
    (message,) = messages(job)
    return message


@pytest.mark.parametrize(
    ("level", "env"),
    [("single", ONE_GHOST), ("serialized", {"CSP_NG": 2, "CSP_ASYNC_MODE": "pt2pt|rma"})],
    ids=["one ghost", "two ghosts that offload"],
)
def test_the_world_looks_like_the_plain_one(mpi, level, env):
    arguments = ["ghost_world", f"--level={level}", *SCENARIOS]
    plain = mpi.run(*arguments, yonder=False)
    disguised = mpi.run(*arguments, ranks=2 + env["CSP_NG"], env=env)
    assert seen(disguised) == seen(plain)
    assert "deleted: first of self" in seen(disguised)
    assert messages(disguised) == []


def test_callbacks_work_while_the_mpi_takes_locks(mpi):
    scenarios = ["attribute_callbacks", "errors_on_world", "errors_without_communicator"]
    mpi.run("ghost_world", "--level=multiple", *scenarios, env=ONE_GHOST)


def test_abort_ends_the_ghosts_too(mpi):
    assert mpi.start("ghost_world", "abort", ranks=3, env=ONE_GHOST).wait().status == 7


def test_a_fatal_error_ends_the_ghosts_too(mpi):
    job = mpi.start("ghost_world", "fatal_error", ranks=3, env=ONE_GHOST).wait()
    assert job.status not in (0, TIMED_OUT)
    assert "passed" not in job.out


def test_the_universe_leaves_out_the_ghosts(mpi):
    options = ["-usize", 9] if mpi.family == "mpich" else ["--host", "localhost:9"]
    assert seen(mpi.run("ghost_world", "universe", env=ONE_GHOST, options=options)) == ["universe 8"]


def with_session(mpi, when, ranks):
    job = mpi.start("ghost_sessions", when, ranks=ranks, env=ONE_GHOST | {"YONDER_LOG": "error"}).wait()
    if "no sessions" in job.out:
        pytest.skip("needs an MPI with sessions")
    return job


def test_a_session_that_has_seen_the_ghosts_is_refused(mpi):
    assert "mpi://WORLD" in only_complaint(with_session(mpi, "before", ranks=3))


def test_a_session_outlasts_the_world(mpi):
    assert with_session(mpi, "across", ranks=3).succeeds().out == "2 ranks\n"


def test_a_session_after_the_ghosts_have_left_is_refused(mpi):
    assert "session after MPI_Finalize" in only_complaint(with_session(mpi, "after", ranks=2))


@pytest.mark.parametrize(("env", "ghosts"), [({}, 1), ({"CSP_NG": 0}, 0), ({"CSP_NG": 2}, 2)])
def test_linking_libcasper(mpi, env, ghosts):
    job = mpi.run("ghost_world_linked", ranks=3, yonder=False, env=env)
    assert job.out == f"{3 - ghosts} ranks, {ghosts} ghosts\n"


def test_preloading_libcasper(mpi):
    job = mpi.run(
        "ghost_world", "world_size", yonder=False, env={"LD_PRELOAD": mpi.libraries / "libcasper.so"}
    )
    assert seen(job) == ["size 1"]


def test_no_ghosts(mpi):
    job = mpi.run("ghost_world", "world_size", env={"CSP_NG": 0})
    assert (seen(job), messages(job)) == (["size 2"], [])


def launched_as(mpi, domain, binds=True):
    """Which of five ranks run the program, when the first three are on one socket and two on another."""
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs the first two cores")
    if "HWLOC_FOUND:INTERNAL=1" not in CMAKE_CACHE:
        pytest.skip("needs hwloc")
    bind = "taskset -c $((${PMI_RANK:-$OMPI_COMM_WORLD_RANK} / 3))" if binds else ""
    script = f'exec {bind} "$0" launch_ranks'
    env = {"CSP_NG": 2, "CSP_TOPO": domain, "LD_PRELOAD": mpi.libraries / "libcasper.so"}
    env |= {"HWLOC_SYNTHETIC": "package:2 numa:1 core:1 pu:1", "HWLOC_THISSYSTEM": 1}
    job = mpi.start("/bin/sh", "-c", script, mpi.program("ghost_world"), ranks=5, yonder=False, env=env)
    return [
        int(launched) for _, launched in sorted(re.findall(r"(\d) was launched as (\d)", job.succeeds().out))
    ]


@pytest.mark.parametrize(
    ("domain", "ranks"), [("socket", [0, 2, 4]), ("numa", [0, 2, 4]), ("machine", [0, 3, 4])]
)
def test_ghosts_spread_over_domains(mpi, domain, ranks):
    assert launched_as(mpi, domain) == ranks


def test_the_lowest_of_unbound_ranks_but_the_first_are_ghosts(mpi):
    assert launched_as(mpi, "socket", binds=False) == [0, 3, 4]
