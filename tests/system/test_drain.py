"""`yonder drain`, and programs that move or park."""

import contextlib
import os
import signal
import stat
import sys
from pathlib import Path

import pytest

from lab import TWO_DEVICES, assert_right, await_error, await_step, await_top, drain, kill, run, top, worker
from many_nodes import CLUSTER_GUEST
from processes import stopped, wait_until
from relay import Relay
from sandbox import BUILD, DISCRETE, FORKING, GUEST, HERE, OPENCL_PROGRAMS, SANITIZED, YONDER, totals_in

MIB = 1 << 20
SPILL = {"YONDER_HELD_MEMORY": "1M"}


def guest(box, servers, *options, scenario=("pause",), env=None):
    return run(box, servers, *options, command=(GUEST, *scenario), env=env).await_output("ready")


def finish(program):
    program.tell()
    return program.succeeds()


def programs_on(box, server):
    return len(top(box, server)["clients"])


def spool_of(box, server_before):
    """The status of each open file of held data."""
    found = []
    for link in Path(f"/proc/{server_before['clients'][0]['pid']}/fd").iterdir():
        with contextlib.suppress(OSError):
            if "/held-" in os.readlink(link):
                found.append(link.stat())
    return found


def test_a_drained_node_turns_newcomers_away_until_it_is_opened(box, server):
    assert drain(box, server).succeeds().out == f"{server.address} is drained\n"
    listed = box.yonder("devices", "--on", server.address)
    assert listed.status == 1 and "the node is drained" in listed.out
    for options in ((), ("--lease", "1")):
        refused = run(box, [server], *options).wait()
        assert refused.status == 1 and "the node is drained" in refused.err
    assert "the node is drained" in box.yonder("top", "--once", "--on", server.address).succeeds().out
    drain(box, server, "--undo").succeeds()
    box.guest(server.address, "compute").succeeds()


def test_it_takes_the_first_key(box):
    server = box.serve("--key", box.work / "admin", "--key", box.work / "user")
    user = {"YONDER_KEY": "user"}
    assert "the server's first key" in drain(box, server, env=user).complaint()
    (box.work / "admin").unlink()
    server.process.signal(signal.SIGHUP)
    await_error(server.process, "1 are valid")
    assert "the server's first key" in drain(box, server, env=user).complaint()
    box.guest(server.address, "compute", env=user).succeeds()


@pytest.mark.parametrize("words", [[], ["local"], ["a", "b"], ["a:b:c:"]])
def test_bad_words_are_refused(box, words):
    assert box.yonder("drain", *words).status == 2


def test_everything_goes_to_a_spare_and_back_and_through_a_parked_restart(box):
    first, spare = box.serve(), box.serve(env=TWO_DEVICES)
    program = guest(box, [first], "--spare", spare.address, scenario=("carry_everything", 3), env=SPILL)
    assert programs_on(box, spare) == 0
    drain(box, first).succeeds()
    assert (programs_on(box, first), top(box, spare)["clients"][0]["devices"]) == (0, [1])
    program.tell()
    program.await_output("round 1\nready")
    drain(box, first, "--undo").succeeds()
    drain(box, spare).succeeds()
    before = await_top(box, first, lambda node: node["clients"])
    program.tell()
    program.await_output("round 2\nready")
    drain(box, first).succeeds()
    (spool,) = spool_of(box, before)
    assert stat.S_IMODE(spool.st_mode) == 0o600 and spool.st_nlink == 0 and spool.st_blocks * 512 > 3 * MIB
    first.process.end()
    program.tell()
    box.serve(listen=first.address)
    assert program.succeeds().err.count("parked") == 1


def test_data_goes_straight_from_node_to_node(box, server):
    spare = box.serve()
    program = worker(box, [server], "--spare", spare.address, ballast=32, env={"YONDER_LOG": "info"})
    drain(box, server).succeeds()
    await_step(program)
    assert_right(program)
    steps = program.out.count("value")
    assert totals_in(program)["bytes_sent"] < 40 * MIB + steps * 310 * 1024


def test_or_through_the_client_where_it_must(box, server):
    program = worker(box, [server], "--spare", "local", env={"YONDER_DISABLE": "direct"})
    drain(box, server).succeeds()
    await_step(program)
    assert_right(program)
    assert "has moved to local" in program.err


def test_a_busy_program_moves_to_and_fro(box):
    servers = [box.serve(), box.serve()]
    program = worker(box, servers[:1], "--spare", servers[1].address)
    for turn in range(6):
        drain(box, servers[turn % 2]).succeeds()
        await_step(program)
        drain(box, servers[turn % 2], "--undo").succeeds()
    assert_right(program)
    assert program.err.count("has moved to") == 6


def test_an_unlike_spare_is_passed_over_and_a_like_one_that_comes_is_taken(box, server):
    unlike, late = box.serve(env={"POCL_DEVICES": "basic"}), box.serve()
    drain(box, late).succeeds()
    program = worker(box, [server], "--spare", f"{unlike.address},{late.address}")
    drain(box, server).succeeds()
    await_error(program, "the program is parked")
    assert f"{unlike.address}: it has no pthread" in program.err
    drain(box, late, "--undo").succeeds()
    await_error(program, f"goes on, on node {late.address}")
    assert_right(program)


def test_past_the_park_limit_the_node_is_lost(box, server):
    program = guest(box, [server], "--park-limit", "1")
    drain(box, server).succeeds()
    program.tell()
    assert program.wait().status == 1 and "within the park limit" in program.err


@pytest.mark.parametrize("scenario", ["pause", "pause_with_handler"])
def test_ctrl_c_ends_a_parked_program(box, server, scenario):
    program = guest(box, [server], scenario=(scenario,))
    drain(box, server).succeeds()
    program.tell()
    wait_until(lambda: program.signal(signal.SIGINT) or program.status is not None, "the program's end")
    assert program.status == (-signal.SIGINT if scenario == "pause" else 1)


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a library that was built with a sanitizer")
def test_ctrl_c_ends_a_parked_python_program(box, server):
    program = run(box, [server], command=(sys.executable, HERE / "guest/interrupted.py")).await_output(
        "ready"
    )
    drain(box, server).succeeds()
    program.tell()
    program.await_output("waiting")
    os.killpg(program.pid, signal.SIGINT)
    assert program.wait().status != 0 and "KeyboardInterrupt" in program.err and "got it" not in program.out


def test_profiling_clocks_go_on_where_the_new_nodes_clock_is_behind(box):
    early, spare = box.serve(env={"OPENCL_LAYERS": OPENCL_PROGRAMS / "libearly_clock.so"}), box.serve()
    program = guest(box, [early], "--spare", spare.address, scenario=("carry_everything", 1))
    drain(box, early).succeeds()
    assert "has moved" in finish(program).err


def test_a_program_from_il_goes_along(box):
    server = box.serve(env={"OPENCL_LAYERS": BUILD / "tests/system/libpretending_driver.so"})
    program = guest(box, [server], scenario=("carry_il",))
    drain(box, server).succeeds()
    drain(box, server, "--undo").succeeds()
    assert "parked" in finish(program).err


def test_a_fork_beside_a_parked_node_sends_nothing_to_the_others(box):
    servers = [box.serve(), box.serve()]
    command, env = (CLUSTER_GUEST, "fork_beside_a_parked_node"), FORKING | {"YONDER_DISABLE": "resume"}
    program = run(box, servers, command=command, env=env).await_output("ready")
    drain(box, servers[0]).succeeds()
    finish(program)


def test_a_node_can_be_left_while_its_data_waits_for_a_parked_one(box):
    servers = [box.serve() for _ in range(3)]
    program = run(box, servers, command=(CLUSTER_GUEST, "chain_from_a_parked_node")).await_output("ready")
    drain(box, servers[0]).succeeds()
    program.tell()
    program.await_output("planned")
    drain(box, servers[2]).succeeds()
    for server in servers:
        drain(box, server, "--undo").succeeds()
    program.succeeds()


def test_a_parked_program_can_end(box, server):
    program = guest(box, [server], scenario=("use_and_release",))
    drain(box, server).succeeds()
    program.tell("\n\n")
    program.succeeds()


def test_what_cannot_be_carried_stays_and_is_named(box):
    server, spare = box.serve(env=DISCRETE), box.serve(env=DISCRETE)
    pinned = guest(box, [server], "--spare", spare.address, scenario=("hold_memory",))
    free = guest(box, [server], "--spare", spare.address)
    result = drain(box, server)
    assert result.status == 1 and "(guest, pid" in result.err and "stays: it has SVM or USM" in result.err
    assert (programs_on(box, server), programs_on(box, spare)) == (1, 1)
    pinned.tell()
    pinned.await_output("ready\nready")
    drain(box, server).succeeds()
    finish(pinned)
    finish(free)


def test_a_silent_program_is_named_and_leaves_when_it_wakes(box, server):
    spare = box.serve()
    program = box.guest(server.address, "pause", env={"YONDER_SPARES": spare.address}).await_output("ready")
    with stopped(program.pid):
        result = drain(box, server)
        assert result.status == 1 and f"pid {program.pid}" in result.err and "silent for" in result.err
    await_error(program, "has moved")
    finish(program)


def assert_stays(box, server, program, reason):
    result = drain(box, server)
    assert result.status == 1 and reason in result.err
    await_step(program)
    assert programs_on(box, server) == 1
    assert_right(program)


def test_a_full_spare_leaves_the_program_where_it_was(box, server):
    spare = box.serve("--max-memory", "2M")
    assert_stays(box, server, worker(box, [server], "--spare", spare.address), "(--max-memory)")


def test_so_does_a_full_disk(box, server):
    command = ("prlimit", f"--fsize={2 * MIB}", GUEST, "work_until_told", 8)
    program = run(box, [server], command=command, env=SPILL).await_output("value 1\n")
    assert_stays(box, server, program, "cannot keep its data in")


def test_so_does_a_spare_that_is_lost_halfway(box, server, closing):
    spare = box.serve()
    relay = closing(Relay(spare.port, hold="up", record=False))
    env = {"YONDER_DISABLE": "direct,compress,cache", "YONDER_TIMEOUT": 2}
    program = worker(box, [server], "--spare", relay.address, ballast=16, env=env)
    draining = box.start(YONDER, "drain", server.address)
    assert relay.holding.wait(60)
    kill(spare)
    assert draining.wait().status == 1 and "was lost" in draining.err
    await_step(program)
    assert_right(program)


def test_a_lease_moves_to_a_free_device_of_its_pool(box):
    servers = [box.serve() for _ in range(3)]
    program = worker(box, servers, "--lease", "1")
    other = guest(box, servers, "--lease", "1")
    drain(box, servers[0]).succeeds()
    assert f"has moved to {servers[2].address}" in await_error(program, "has moved").err
    assert top(box, servers[2])["devices"][0]["state"].startswith("leased to")
    drain(box, servers[0], "--undo").succeeds()
    third = guest(box, servers, "--lease", "1")
    assert programs_on(box, servers[0]) == 1
    assert_right(program)
    await_top(box, servers[2], lambda node: node["devices"][0]["free"])
    finish(other)
    finish(third)
    assert "gone to another" not in program.err


def test_an_idle_program_gives_its_memory_and_its_lease_back_until_its_next_call(box):
    server = box.serve("--park-idle", "1")
    idle = guest(box, [server], "--lease", "1", scenario=("carry_everything", 1))
    await_top(box, server, lambda node: not node["clients"] and node["devices"][0]["free"])
    busy = worker(box, [server], "--lease", "1")
    idle.tell()
    await_error(idle, "waits for a node")
    assert_right(busy)
    idle.succeeds()


def test_a_server_can_drain_before_it_stops(box):
    server, spare = box.serve("--drain-on-stop", "60"), box.serve()
    program = worker(box, [server], "--spare", spare.address)
    server.process.signal(signal.SIGTERM)
    server.process.succeeds()
    await_step(program)
    assert_right(program)


def test_the_next_step_of_a_script_starts_on_the_spare(box, server):
    spare = box.serve()
    script = ("sh", "-c", 'echo ready && read -r line && exec "$0" launches 3', GUEST)
    program = run(box, [server], "--spare", spare.address, command=script).await_output("ready")
    drain(box, server).succeeds()
    program.tell()
    assert f"starts on the spare {spare.address}" in program.succeeds().err and "is drained" in program.err
