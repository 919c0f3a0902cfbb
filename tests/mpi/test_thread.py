"""The thread engine. A scenario whose data does not move never ends, so none needs a clock."""

import re
import sys
import time

import pytest

from jobs import HERE, ONE_GHOST, messages, on_openmpi, passed

WINDOWS = ["created_window", "allocated_window", "dynamic_window"]
MESSAGES = ["large_message", "message_from_any_source", "strided_message", "persistent_message"]
COLLECTIVES = ["broadcast", "reduction", "all_to_all"]
CALLBACKS = ["own_operation", "attribute_callback", "error_handler"]

LAYOUTS = {
    "one_node": {},
    "two_hosts": {"hosts": 2},
    "doorbells_between_hosts": {"hosts": 2, "env": {"YONDER_DISABLE": "sockets"}},
}
in_each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


@in_each_layout
def test_data_moves_while_ranks_are_outside_mpi(mpi, layout):
    windows = WINDOWS if layout else [*WINDOWS, "shared_window"]
    job = mpi.run("thread", *windows, *MESSAGES, *COLLECTIVES, *CALLBACKS, **layout)
    assert messages(job) == []


def test_neighbours_and_distant_ranks_in_one_job(mpi):
    job = mpi.run(
        "thread", "own_world_and_level", "created_window", *MESSAGES, *COLLECTIVES, ranks=4, hosts=2
    )
    assert "MPI_COMM_WORLD has 4 ranks" in job.out


@pytest.mark.parametrize(
    ("scenario", "hosts"),
    [("created_window", 2), ("large_message", 2), ("large_message", 1), ("reduction", 1)],
)
def test_the_plain_mpi_stalls(mpi, scenario, hosts):
    job = mpi.start("thread", "own_world_and_level", scenario, hosts=hosts, yonder=False)
    job.await_output("passed own_world_and_level")
    time.sleep(0.5)
    assert job.status is None and scenario not in passed(job)


@in_each_layout
def test_the_thread_is_woken_without_its_timer(mpi, layout):
    mpi.run("woken", "by_one_sided", "by_message", "by_collective", **layout)


ENGINES = {
    "thread": (2, {}, ["by_one_sided", "by_message", "by_collective"]),
    "ghosts": (4, ONE_GHOST, ["ghost_by_one_sided"]),
}
under_each_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)


def what_wakes(mpi, program, engine, **settings):
    ranks, env, scenarios = engine
    job = mpi.run(program, *scenarios, ranks=ranks, hosts=2, env=env | settings | {"YONDER_LOG": "info"})
    (means,) = re.findall(r"between nodes, ranks are woken by (.*)", job.err)
    return means


@under_each_engine
def test_a_tcp_job_sends_no_datagrams_between_nodes(mpi, engine):
    assert what_wakes(mpi, "woken", engine) == "MPI's own sockets"


@under_each_engine
def test_sockets_that_do_not_carry_the_messages_are_not_trusted(mpi, engine):
    assert what_wakes(mpi, "woken_unseen", engine) == "datagrams"


@on_openmpi
@under_each_engine
def test_a_network_without_connections(mpi, box, engine):
    """libfabric's reliable datagrams, as on EFA. The launcher's sockets remain."""
    if "mtl: ofi" not in box.start(mpi.mpicc.with_name("ompi_info")).succeeds().out:
        pytest.skip("needs an Open MPI with libfabric")
    if mpi.mpicc.with_name("prterun").exists():
        pytest.skip("version 5 has no windows on such a network")
    layers = {"pml": "cm", "mtl": "ofi", "mtl_ofi_provider_include": "udp;ofi_rxd", "btl": "self"}
    settings = {f"OMPI_MCA_{name}": value for name, value in layers.items()}
    assert what_wakes(mpi, "woken", engine, FI_UDP_IFACE="eth0", **settings) == "datagrams"


@pytest.mark.parametrize("level", ["single", "funneled", "serialized"])
def test_the_program_sees_the_level_that_it_asked_for(mpi, level):
    job = mpi.run("thread", f"--level={level}", "own_world_and_level", "large_message")
    assert "MPI_COMM_WORLD has 2 ranks" in job.out


@pytest.mark.parametrize("hosts", [1, 2])
def test_many_threads(mpi, hosts):
    scenarios = ["own_world_and_level", "many_threads", "blocked_thread_lets_others_in", "large_message"]
    mpi.run("thread", "--level=multiple", *scenarios, *CALLBACKS, hosts=hosts)


def test_fork(mpi):
    mpi.run("thread", "forks", "large_message", "reduction")


def test_exit_without_finalize(mpi):
    job = mpi.start("thread", "exit_without_finalize", ranks=1)
    assert job.wait().status == 7 and messages(job) == []


def test_finalize_in_an_exit_handler(mpi):
    assert mpi.run("thread", "finalize_in_exit_handler").out == "finalized\n"


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("YONDER_DISABLE", "nonsense", "YONDER_DISABLE is 'nonsense'"),
        ("YONDER_PROGRESS", "caller", "only for CCI"),
    ],
)
def test_a_bad_setting_gives_one_message(mpi, name, value, expected):
    job = mpi.start("thread", "own_world_and_level", env={name: value})
    (message,) = messages(job)
    assert expected in message and job.status == 1 and passed(job) == []


def test_mpi4py(mpi):
    mpi.needs_mpi4py()
    job = mpi.run(sys.executable, HERE / "thread/reduce.py")
    assert job.out == "right\n"
    assert ["written in Python" in message for message in messages(job)] == [True, True]


def exports_of(box, library):
    return set(
        box.start("nm", "-D", "--defined-only", "--format=just-symbols", library).succeeds().out.split()
    )


LEFT_OUT = [
    # Clocks, arithmetic and conversions, which touch nothing that a poll does.
    r"Wtime|Wtick|Pcontrol|Get_library_version|Aint_(add|diff)|Status_(c|f|f08)2(c|f|f08)",
    # Gone from the standard and from Open MPI's header. They only read a datatype, or call their successors.
    r"Address|Type_(extent|lb|ub|hindexed|hvector|struct)|Errhandler_(create|get|set)",
]


@pytest.mark.parametrize("library", ["libyonder-mpi.so", "libcasper.so"])
def test_every_entry_point_is_wrapped_and_little_else_is_exported(mpi, box, library):
    theirs, ours = exports_of(box, mpi.own_library()), exports_of(box, mpi.libraries / library)
    entry_points = {name for name in theirs if re.fullmatch(r"PMPIX?_[A-Z]\w*[a-z]\w*", name)}
    wanted = {name for name in entry_points if not re.fullmatch(f"PMPI_({'|'.join(LEFT_OUT)})", name)}
    assert len(wanted) > 400
    assert (wanted | {name[1:] for name in wanted}) - ours == set()
    others = {name for name in ours if not re.fullmatch(r"P?MPI[XI]?_\w+|[op]?mpi_\w+", name)}
    others -= {name for name in theirs if name.startswith("MPII_")}  # what MPICH's Fortran bindings call
    others -= {"connect", "listen", "accept", "accept4"}
    assert others <= {"CSP_ghost_size", "yonder_is_casper", "yonder_mpi_fits"}
