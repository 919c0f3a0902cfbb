"""The ghost engine's one-sided progress."""

import re

import pytest

from jobs import ONE_GHOST, TIMED_OUT, messages, on_mpich, on_openmpi

OPERATIONS = [
    "local_flush_beside_long_transfers",
    "absent_targets",
    "large_counts",
    "addressing",
    "derived_types",
    "no_target",
    "atomicity",
    "order",
    "attributes",
]
LOCKS = [
    "mutual_exclusion",
    "independent_locks",
    "locks_in_one_order_do_not_deadlock",
    "own_lock_is_held_at_once",
    "lock_all_excludes_lock",
    "lock_excludes_lock_all",
    "reader_passes_blocked_writer",
    "readers_let_writer_in",
    "nocheck_takes_no_lock",
    "no_local_load_store",
    "polling_with_sync",
]
ACTIVE = ["fence", "pscw", "pscw_with_absent_target"]
ERRORS = ["range_errors", "epoch_errors", "epochs_used"]
EVERYTHING = [*OPERATIONS, *LOCKS, *ACTIVE, *ERRORS, "disjoint_groups", "random_epochs"]


def said(job):
    return "\n".join(messages(job))


@pytest.mark.parametrize("hosts", [1, 2])
def test_windows(mpi, hosts):
    scenarios = [*EVERYTHING, "unused_lock_is_not_taken", "ordinary_on_one_request"]
    job = mpi.run("ghost_rma", *scenarios, ranks=3 + hosts, hosts=hosts, env=ONE_GHOST)
    assert messages(job) == []


def test_windows_with_balanced_ghosts(mpi):
    scenarios = ["absent_targets", "addressing", "atomicity", "order", "mutual_exclusion", "random_epochs"]
    env = {"CSP_NG": 2, "CSP_RUNTIME_LOAD_LOCK": "force"}
    mpi.run("ghost_rma", *scenarios, "forced_lock_is_taken", ranks=7, hosts=2, env=env)


@on_openmpi  # MPICH sends the pieces together
def test_ghost_stays_awake_during_a_long_call(mpi):
    mpi.run("ghost_rma", "many_pieces", ranks=3, env=ONE_GHOST)


def test_disjoint_groups_make_windows_at_once(mpi):
    assert messages(mpi.run("ghost_rma", *["disjoint_groups"] * 5, ranks=5, env=ONE_GHOST)) == []


def test_threads(mpi):
    mpi.run("ghost_rma", "--level=multiple", "threads", ranks=3, env=ONE_GHOST)


@pytest.mark.parametrize("way", ["random", "op", "byte"])
@on_mpich
def test_balancing(mpi, way):
    env = {"CSP_NG": 2, "CSP_RUMTIME_LOAD_OPT": way, "CSP_PROFILE": "on"}
    job = mpi.run("ghost_rma", "uneven_load", ranks=4, env=env)
    loads = [(int(a), int(b)) for a, b in re.findall(r"sent ghost \d (\d+) operations with (\d+)", said(job))]
    operations, sizes = sorted(load[0] for load in loads), sorted(load[1] for load in loads)
    assert len(loads) == 2
    assert (sum(operations), sum(sizes)) == (60, 872)
    # The main ghost gets the nine accumulates on top of its share.
    if way == "op":
        assert operations in ([26, 34], [25, 35])
    elif way == "byte":
        assert sizes == [400, 472]
    else:
        assert operations[0] > 10


def test_diagnostics_and_profile(mpi):
    scenarios = ["served_by_default", "created_window", "created_window", "odd_hints"]
    text = said(mpi.run("ghost_rma", *scenarios, ranks=3, env=ONE_GHOST | {"CSP_VERBOSE": 4}))
    assert text.count("2 ranks for the program on 1 nodes: CSP_NG=1 CSP_ASYNC_MODE=rma") == 1
    assert text.count("window 'grid' of 2 ranks: async_config=on epochs_used=lock|lockall|fence|pscw") == 1
    assert "not of MPI_Win_create" in text
    assert "ignoring epochs_used, since 'locks'" in text
    assert "Put served by ghosts: mean 4.5, minimum 3, maximum 6" in text
    assert "Put served by ranks: mean 3.0, minimum 2, maximum 4" in text


@on_mpich
def test_async_config_and_checks_can_be_switched_off(mpi):
    env = ONE_GHOST | {"CSP_ASYNC_CONFIG": "off"}
    mpi.run("ghost_rma", "ordinary_by_default", "served_on_request", ranks=3, env=env)
    mpi.run("ghost_rma", "unchecked", ranks=3, env=ONE_GHOST | {"CSP_RMA_ERR_CHECK": "off"})


@on_mpich
def test_windows_are_ordinary_in_pt2pt_mode(mpi):
    mpi.run("ghost_rma", "ordinary_by_default", ranks=3, env=ONE_GHOST | {"CSP_ASYNC_MODE": "pt2pt"})


@on_openmpi  # only Open MPI has a limit
def test_windows_beyond_the_attachment_limit_are_ordinary(mpi):
    (warning,) = messages(mpi.run("ghost_rma", "many_windows", ranks=3, env=ONE_GHOST))
    assert "osc_rdma_max_attach" in warning


@on_openmpi  # only Open MPI can lack dynamic windows
def test_windows_are_ordinary_without_a_dynamic_one(mpi):
    env = ONE_GHOST | {"OMPI_MCA_osc": "sm"}
    (warning,) = messages(mpi.run("ghost_rma", "ordinary_by_default", "fence", ranks=3, env=env))
    assert "cannot make a dynamic window" in warning


def test_fatal_error_names_its_cause(mpi):
    job = mpi.start("ghost_rma", "fatal_error", ranks=3, env=ONE_GHOST).wait()
    assert job.status not in (0, TIMED_OUT)
    assert "rank 0 of window 'grid': an operation reaches outside the target's memory" in said(job)
