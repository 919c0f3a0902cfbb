"""Point-to-point messages under CSP_ASYNC_MODE=pt2pt. The scenarios are in ghost_offload/."""

import re
import time
from pathlib import Path

import pytest

from processes import cpu_seconds, descendants_of

OVERLAP = [
    "moves_while_both_are_outside",
    "moves_when_the_send_comes_first",
    "moves_more_than_the_queue_holds",
]
SEMANTICS = [
    "ranks_of_one_ghost_get_their_own",
    "communicators_and_tags_stay_apart",
    "sources_are_ranks_of_the_communicator",
    "exchanges_with_nobody",
    "predefined_type_with_a_gap",
    "message_ends_within_an_item",
    "receives_advance_in_any_call",
    "synchronous_sends_await_their_receives",
    "probed_messages_are_set_aside",
    "every_completion_call",
    "statuses_of_several_requests",
    "cancelled_receives_take_nothing",
    "freed_requests_go_on",
    "persistent_requests_outlive_type_and_communicator",
    "truncation",
    "truncation_among_several",
    "bad_arguments",
    "registered_window",
    "random_mix",
    "buffer_of_the_communicator",
]
HINTS = ["spellings_of_the_promises", "promises_at_split_type", "set_info_serves_later_communicators"]


def run(mpi, *scenarios, ranks=2, hosts=1, ghosts=1, **env):
    env = {"CSP_NG": ghosts, "CSP_ASYNC_MODE": "pt2pt"} | env
    env["MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS"] = 1024  # a report holds one until its rank calls MPI
    return mpi.run("ghost_offload", *scenarios, ranks=ranks + hosts * ghosts, hosts=hosts, env=env)


def test_within_a_node(mpi):
    run(mpi, *OVERLAP, *SEMANTICS, *HINTS)


def test_between_nodes(mpi):
    run(mpi, *OVERLAP, *SEMANTICS, hosts=2, CSP_ASYNC_MODE="rma|pt2pt", SEED=2)


def test_two_ghosts_with_two_ranks_each_and_the_shortest_queue(mpi):
    run(
        mpi,
        *OVERLAP,
        *SEMANTICS,
        ranks=4,
        ghosts=2,
        CSP_OFFLOAD_SHMQ_NCELLS=0,
        CSP_OFFLOAD_MIN_MSGSZ=0,
        SEED=3,
    )


def test_between_nodes_with_two_ranks_a_ghost(mpi):
    run(mpi, "moves_while_both_are_outside", "ranks_of_one_ghost_get_their_own", ranks=4, hosts=2)


def test_threads(mpi):
    run(mpi, "--level=multiple", "threads_exchange_at_once", CSP_OFFLOAD_SHMQ_NCELLS=2)


def served(job):
    """How many of each rank's sends, and as many receives, the ghosts have moved, and how many the rank."""
    counts = re.findall(
        r"(Isend|Irecv) served by (?:ghosts|ranks): mean \S+ minimum (\d+), maximum \2\n", job.err
    )
    assert [call for call, _ in counts] == ["Isend", "Isend", "Irecv", "Irecv"]
    numbers = [int(number) for _, number in counts]
    assert numbers[:2] == numbers[2:]
    return tuple(numbers[:2])


@pytest.mark.parametrize(
    ("scenarios", "env", "expected"),
    [
        (["sizes_around_8192", "nothing_to_offload"], {}, (3, 2 + 9)),
        (["sizes_around_8192", "own_threshold"], {"CSP_OFFLOAD_MIN_MSGSZ": 8194}, (1 + 2, 4 + 1)),
    ],
)
def test_profile_shows_what_is_offloaded(mpi, scenarios, env, expected):
    assert served(run(mpi, *scenarios, CSP_PROFILE="on", **env)) == expected


def test_conf_comm_describes_each_communicator_once(mpi):
    job = run(mpi, "own_threshold", CSP_VERBOSE="conf_comm")
    pattern = r"communicator of 2: offloading (\w+),.* offload_min_msgsz (\d+), shmbuf_regist (\w+)"
    expected = [("off", "8192", "true"), ("on", "8192", "false"), *3 * [("on", "100", "false")]]
    assert re.findall(pattern, job.err) == expected


def ghost_of(job):
    """The second rank of the true world."""
    marks = {b"PMI_RANK=1", b"OMPI_COMM_WORLD_RANK=1"}
    processes = descendants_of(job.popen.pid)
    (ghost,) = [
        pid for pid in processes if marks & set(Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"))
    ]
    return ghost


def shared_sizes(pid):
    spans = re.findall(r"^(\w+)-(\w+) .* /dev/shm/yonder-", Path(f"/proc/{pid}/maps").read_text(), re.M)
    return sorted(int(end, 16) - int(start, 16) for start, end in spans)


def test_ghost_maps_long_queues_and_sleeps_over_unmatched_messages(mpi):
    cells, least_cell_size = 300_000, 48
    env = {"CSP_NG": 1, "CSP_ASYNC_MODE": "pt2pt", "CSP_OFFLOAD_SHMQ_NCELLS": cells}
    job = mpi.start("ghost_offload", "leaves_messages_unmatched", ranks=3, env=env).await_output("posted")
    ghost = ghost_of(job)
    assert sum(size >= cells * least_cell_size for size in shared_sizes(ghost)) == 2
    before = cpu_seconds(ghost)
    time.sleep(0.5)
    assert cpu_seconds(ghost) - before < 0.05
    for rank in range(2):
        (mpi.box.work / f"release-{rank}-0").mkdir()
    job.succeeds()
