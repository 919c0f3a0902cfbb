"""`yonder run --recover`."""

import os
import signal

import pytest

from lab import assert_right, await_error, await_step, await_top, drain, kill, run, top, worker
from processes import children_of, stop, wait_until
from sandbox import DISCRETE, GUEST, SANITIZED, sanitizer_options

SHORT = {"YONDER_TIMEOUT": 1}


def guest(box, servers, *scenario, options=(), env=None):
    return run(box, servers, "--recover", *options, command=(GUEST, *scenario), env=env).await_output("ready")


def kill_worker(box, server):
    os.kill(await_top(box, server, lambda node: node["clients"])["clients"][-1]["worker"], signal.SIGKILL)


def await_recoveries(program, count):
    wait_until(lambda: program.err.count("goes on") >= count or program.status is not None, "a recovery")


def await_checkpoint(program):
    before = program.err.count("a checkpoint has copied")
    wait_until(lambda: program.err.count("a checkpoint has copied") > before, "a checkpoint")


def test_everything_comes_back_from_the_journal_and_from_a_checkpoint(box, server):
    spare = box.serve()
    env = SHORT | {"YONDER_LOG": "debug", "YONDER_HELD_MEMORY": "1M"}
    program = guest(box, [server], "carry_everything", 2, options=("--spare", spare.address), env=env)
    kill(server)
    program.tell()
    program.await_output("round 1\nready")
    await_checkpoint(program)
    box.serve(listen=server.address)
    kill(spare)
    program.tell()
    assert f"goes on, on node {server.address}" in program.succeeds().err


def test_a_busy_program_outlives_its_workers_and_nothing_comes_twice(box, server):
    program = worker(box, [server], "--recover", env={"YONDER_LOG": "debug"})
    for count in range(1, 7):
        if count == 4:
            await_checkpoint(program)
        kill_worker(box, server)
        await_recoveries(program, count)
        await_step(program)
    assert_right(program)


def test_an_idle_program_outlives_any_number_of_workers(box, server):
    """A busy one is given up after 16 losses between which nothing has ended."""
    program = guest(box, [server], "read_new_memory")
    for count in range(1, 19):
        os.kill(server.latest_worker(), signal.SIGKILL)
        await_recoveries(program, count)
    program.tell()
    program.succeeds()


def test_it_waits_for_the_node_to_return(box, server):
    program = worker(box, [server], "--recover")
    server.process.end()
    await_error(program, "recovering")
    box.serve(listen=server.address)
    await_recoveries(program, 1)
    assert_right(program)


def test_but_no_longer_than_the_park_limit(box, server):
    program = worker(box, [server], "--recover", "--park-limit", "1")
    server.process.end()
    assert program.wait().status == 1 and "within the park limit" in program.err


def test_it_also_holds_after_a_move_and_after_parking(box, server):
    spare = box.serve()
    program = worker(box, [server], "--recover", "--spare", spare.address)
    drain(box, server).succeeds()
    kill_worker(box, spare)
    await_recoveries(program, 1)
    drain(box, spare).succeeds()
    drain(box, spare, "--undo").succeeds()
    await_recoveries(program, 2)
    kill_worker(box, spare)
    await_recoveries(program, 3)
    assert_right(program)


@pytest.mark.skipif(SANITIZED, reason="its allocator gives the same address each time")
def test_a_replay_never_invents_another_past(box, server):
    program = guest(box, [server], "read_an_address")
    kill_worker(box, server)
    await_error(program, "other bytes than the program has already read")
    program.tell()
    assert program.wait().status == 1 and "error -5 from" in program.out


def test_memory_that_was_never_written_replays_alike(box, server):
    program = guest(box, [server], "read_new_memory")
    kill_worker(box, server)
    program.tell()
    program.succeeds()


def test_a_kernel_that_kills_its_worker_is_tried_once_more_and_then_fails_alone(box):
    server = box.serve(env=sanitizer_options("handle_segv=0"))
    program = run(box, [server], "--recover", command=(GUEST, "outlive_a_crashing_kernel")).succeeds()
    assert "has crashed its worker twice" in program.err
    assert server.process.err.count("crashed") + server.process.err.count("exited with status") == 2


def test_state_that_cannot_be_recovered_is_told_of_when_it_is_made(box):
    server = box.serve(env=DISCRETE)
    program = guest(box, [server], "hold_memory")
    assert "cannot protect the program for now, since it has made SVM or USM" in program.err
    program.tell()
    await_error(program, "protects the program again")
    kill_worker(box, server)
    await_recoveries(program, 1)
    assert len(top(box, server)["clients"]) == 1


def test_a_port_that_refuses_calls_is_not_waited_for(box, server):
    program = worker(box, [server], "--recover", "--spare", box.serve().address, env={"YONDER_TIMEOUT": 3600})
    stop(server.process.pid, *children_of(server.process.pid))  # so that none can say goodbye
    kill(server)
    await_recoveries(program, 1)
    assert_right(program)
