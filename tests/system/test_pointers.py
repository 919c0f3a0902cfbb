"""Unified shared memory, SVM across nodes, and CL_MEM_USE_HOST_PTR on a CPU."""

import os
import signal

import pytest

import protocol
import records
from lab import await_error, drain, run
from many_nodes import serve_many, start_on
from processes import wait_until, wait_until_gone
from relay import MessageRelay
from sandbox import GUEST, OPENCL_PROGRAMS, POCL, SANITIZED, UNPACKED, totals_in

KIB = 1 << 10
SEED = os.environ.get("YONDER_TEST_SEED", 2)
USM_LAYER, DISCRETE_LAYER = OPENCL_PROGRAMS / "libusm_on_svm.so", OPENCL_PROGRAMS / "libdiscrete_memory.so"
INTEL = UNPACKED / "intel-opencl-rt/lib/intel-ocl-cpu/libintelocl.so"

CPU = {"OPENCL_LAYERS": USM_LAYER}
GPU = {"OPENCL_LAYERS": f"{USM_LAYER}:{DISCRETE_LAYER}"}  # it chooses its addresses, and hides its writes
BLIND, FAR = {"YONDER_DISABLE": "watch,compress,cache"}, {"YONDER_DISABLE": "near"}

# For the driver's own faults.
INTEL_LEFT_OUT = {
    "natively": ["a_copy_needs_two_addresses", "advice_takes_its_turn", "stored_pointers_work_by_a_list"],
    "in_place": [],
    "discrete": ["stored_pointers_work_by_a_list"],  # it wants indirect access as well
}

# The servers' settings, the client's, and the servers' options.
ONLY_ON_A_CPU = "-a_cpu_follows_undeclared_pointers"
SETUPS = {
    "cpu": ([CPU], {}, ()),
    "gpu": ([GPU], {}, ()),
    "far_cpu": ([CPU | FAR], FAR, ()),
    "far_gpu": ([GPU | FAR], FAR, ()),
    "comparing_client": ([CPU], BLIND, ()),
    "comparing_worker": ([CPU | BLIND], {}, ()),
    "short_queue": ([CPU], {}, ("--max-queued", "1M")),
    "two_cpus": ([CPU, CPU], {}, ()),
    "two_far_cpus": ([CPU | FAR, CPU | FAR], FAR, ()),
    "cpu_and_gpu": ([CPU, GPU], {}, ()),
}


def start(box, setup, *command):
    envs, env, options = SETUPS[setup]
    return start_on(box, serve_many(box, envs, options), *command, env=env)


@pytest.mark.parametrize("setup", SETUPS)
def test_a_random_workload_agrees_with_its_model(box, setup):
    envs, env, options = SETUPS[setup]
    servers = serve_many(box, envs, options)
    first = 100 * list(SETUPS).index(setup)
    for seed in range(first, first + int(os.environ.get("YONDER_TEST_SEEDS", 2))):
        start_on(box, servers, GUEST, "random_pointers", seed, env=env).succeeds()


@pytest.mark.parametrize("setup", ["cpu", "gpu"])
def test_the_extension(box, setup):
    left_out = [ONLY_ON_A_CPU] if "gpu" in setup else []
    assert "SKIPPED" not in start(box, setup, OPENCL_PROGRAMS / "test_usm", *left_out).succeeds().out


@pytest.mark.parametrize("setup", ["cpu", "comparing_client"])
def test_buffers_on_the_hosts_memory(box, setup):
    assert "SKIPPED" not in start(box, setup, OPENCL_PROGRAMS / "test_host_memory").succeeds().out


@pytest.mark.skipif(SANITIZED, reason="the layer stands in for that driver")
@pytest.mark.skipif(
    not INTEL.exists(), reason="needs Intel's CPU driver: run 'scripts/install-dependencies usm'"
)
@pytest.mark.parametrize("way", INTEL_LEFT_OUT)
def test_the_extension_on_intels_driver(box, way):
    env = {"OCL_ICD_VENDORS": INTEL, "OPENCL_LAYERS": DISCRETE_LAYER if way == "discrete" else None}
    command = [OPENCL_PROGRAMS / "test_usm", *(f"-{name}" for name in INTEL_LEFT_OUT[way])]
    command += [ONLY_ON_A_CPU] if way == "discrete" else []
    if way == "natively":
        program = box.start(*command, env=env)
    else:
        server = box.serve(env=env)
        box.guest(server.address, "random_pointers", 2).succeeds()
        program = start_on(box, [server], *command)
    assert "SKIPPED" not in program.succeeds().out


@pytest.mark.parametrize(("setup", "claims"), [("cpu", "1 3 1 1 0"), ("gpu", "1 3 1 0 0")])
def test_the_host_is_promised_no_atomic_or_concurrent_access(box, setup, claims):
    """For host, device, shared, cross-device and system memory: 1 is access, and 2 is atomic access."""
    assert start(box, setup, GUEST, "usm_claims").succeeds().out == f"{claims} ok\n"


@pytest.mark.parametrize("setup", ["cpu", "gpu", "comparing_client"])
def test_a_step_moves_only_what_has_changed(box, setup):
    (server_env,), env, _ = SETUPS[setup]
    server, steps = box.serve(env=server_env), 40
    none, many = (totals_in(start_on(box, [server], GUEST, "usm_steps", n, env=env)) for n in (0, steps))
    more = {name: many[name] - none[name] for name in many}
    assert more["bytes_sent"] + more["bytes_received"] < steps * 4 * KIB
    assert more["commands"] == 3 * steps  # a patch, a launch and a collect


def test_a_step_takes_one_round_trip(box, closing):
    """The client hears of a kernel's end only once it has asked for what that has changed."""

    def commands(operation):
        messages = [list(records.decode(message)) for message in relay.requests]
        return [each[0].id for each in messages if [one.record for one in each[:2]] == ["command", operation]]

    def hold_back(_, message):
        report = next(records.decode(message), None)
        if report and report.record == "done" and report.id in commands("launch"):
            wait_until(lambda: max(commands("collect"), default=0) > report.id, "a collect")
        return protocol.frame(message)

    holder = box.run_on("local", "sh", "-c", 'echo "$YONDER_PRIVATE_SERVERS"; read -r _', env=CPU)
    name = holder.await_output("\n").out.splitlines()[0].removeprefix("local\ts")
    relay = closing(MessageRelay(name, hold_back))
    box.guest("local", "usm_steps", 5, env=relay.env).succeeds()
    assert len(commands("launch")) == 6


@pytest.mark.parametrize(
    ("setup", "scenario"),
    [
        ("cpu", "usm_sets_no_handler"),
        ("cpu", "usm_and_a_child"),
        ("cpu", "usm_left_to_its_context"),
        ("cpu", "usm_behind_a_failed_gate"),
        ("short_queue", "usm_in_bulk"),
        ("gpu", "usm_in_bulk"),
        ("comparing_worker", "usm_far_apart"),
        ("cpu", "usm_on_the_device_alone"),
        ("gpu", "usm_on_the_device_alone"),
        ("cpu", "usm_after_a_clash 0"),
        ("gpu", "usm_after_a_clash 1"),
        ("two_cpus", "usm_stored_on_all_nodes"),
        ("cpu_and_gpu", "usm_stored_on_all_nodes"),
        ("two_cpus", "svm_stored_on_all_nodes"),
        ("cpu_and_gpu", "svm_stored_on_all_nodes"),
        ("two_cpus", "usm_from_device_to_device"),
        ("cpu_and_gpu", "usm_from_device_to_device"),
    ],
)
def test_scenario(box, setup, scenario):
    start(box, setup, GUEST, *scenario.split()).succeeds()


def test_two_drivers_that_choose_their_addresses_share_only_by_copies(box):
    servers = serve_many(box, [GPU, GPU])
    refused = start_on(box, servers, GUEST, "no_common_address").succeeds()
    assert refused.err.count("neither driver can be given an address") == 2
    start_on(box, servers, GUEST, "usm_from_device_to_device").succeeds()


@pytest.mark.skipif(SANITIZED or not INTEL.exists(), reason="needs Intel's CPU driver, and no sanitizer")
def test_two_drivers_of_one_node_share_no_address(box):
    server = box.serve(env=CPU | box.vendors(POCL, INTEL))
    assert box.guest(server.address, "no_common_address").succeeds().err.count("two drivers of node") == 2


def test_an_address_that_a_node_has_in_use_is_passed_over(box):
    def address_on(env):
        return box.guest(box.serve(env=env).address, "usm_tells_its_address").succeeds().out.split()[0]

    usual = address_on(CPU)
    assert address_on(CPU | {"USM_TAKEN_ADDRESS": usual}) != usual


@pytest.mark.parametrize("env", [CPU, GPU], ids=["cpu", "gpu"])
def test_allocations_count_against_the_limit(box, env):
    box.guest(box.serve("--max-memory", "4M", env=env).address, "usm_within_a_limit").succeeds()


@pytest.mark.parametrize("scenario", ["usm_outlives_a_node", "usm_is_lost_with_its_node"])
def test_a_lost_node_takes_only_what_the_host_has_not_seen(box, scenario):
    servers = serve_many(box, [CPU, CPU])
    program = start_on(box, servers, GUEST, scenario).await_output("ready")
    kill_worker(servers[0])
    program.tell()
    program.succeeds()


def pausing(box, server, *options, env=None):
    command = (GUEST, "random_pointers_with_pauses", SEED)
    return run(box, [server], *options, command=command, env=env).await_output("round 0\nready")


def go_on(program, until):
    program.tell()
    program.await_output(until)


def kill_worker(server):
    worker = server.latest_worker()
    os.kill(worker, signal.SIGKILL)
    wait_until_gone([worker])


def test_all_kinds_go_to_a_spare_and_through_a_parked_restart(box):
    first, spare = serve_many(box, [CPU, CPU])
    program = pausing(box, first, "--spare", spare.address)
    drain(box, first).succeeds()
    go_on(program, "round 1\nready")
    drain(box, spare).succeeds()
    await_error(program, "parked")
    drain(box, first, "--undo").succeeds()
    go_on(program, "round 2\nready")
    go_on(program, "ok")
    assert program.succeeds().err.count("has moved to") == 1


def test_all_kinds_come_back_from_the_journal_and_from_a_checkpoint(box):
    server = box.serve(env=CPU)
    program = pausing(box, server, "--recover", env={"YONDER_LOG": "debug"})
    kill_worker(server)
    go_on(program, "round 1\nready")
    before = program.err.count("a checkpoint has copied")
    wait_until(lambda: program.err.count("a checkpoint has copied") > before, "a checkpoint")
    go_on(program, "round 2\nready")
    kill_worker(server)
    go_on(program, "ok")
    assert program.succeeds().err.count("goes on") == 2


def busy(box, servers, *options):
    return run(box, servers, *options, command=(GUEST, "random_pointers_until_told", SEED)).await_output(
        "ready"
    )


def await_steps(program):
    wanted = program.out.count("ready") + 2
    wait_until(lambda: program.out.count("ready") >= wanted or program.status is not None, "more steps")
    assert program.status is None


def test_a_busy_program_moves_to_and_fro(box):
    servers = serve_many(box, [CPU, CPU])
    program = busy(box, servers[:1], "--spare", servers[1].address)
    for turn in range(4):
        drain(box, servers[turn % 2]).succeeds()
        await_steps(program)
        drain(box, servers[turn % 2], "--undo").succeeds()
    go_on(program, "ok")


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_busy_program_outlives_its_workers(box, nodes):
    servers = serve_many(box, [CPU] * nodes)
    program = busy(box, servers, "--recover")
    for turn in range(3):
        kill_worker(servers[turn % nodes])
        wait_until(lambda turn=turn: program.err.count("goes on") > turn or program.status, "a recovery")
        await_steps(program)
    go_on(program, "ok")


@pytest.mark.skipif(SANITIZED, reason="its addresses may be the same each time")
def test_a_replay_that_writes_other_bytes_is_refused(box):
    server = box.serve(env=CPU)
    program = run(box, [server], "--recover", command=(GUEST, "usm_read_an_address")).await_output("ready")
    kill_worker(server)
    await_error(program, "other bytes than the program has already read")
    program.tell()
    assert program.wait().status == 1 and "error -5 from" in program.out
