"""Which transport an OpenCL connection takes, and what happens when shared memory goes wrong."""

import os
import random
import re
import signal
from pathlib import Path

import pytest

from processes import cpu_seconds, wait_until, wait_until_gone
from sandbox import FORKING, GUEST, HERE, SOURCE, needs_fabric, unshare

PLAIN = {"YONDER_PLAIN_DATA": 1}
SHM = {"YONDER_TRANSPORT": "shm"}


def using(transport):
    return {"YONDER_TRANSPORT": transport}


def transports_of(process):
    return re.search(r"messages travel by (\w+), and bulk data by (\w+)", process.succeeds().err).groups()


def compute(box, node, env):
    return box.run_on(node, GUEST, "compute", 8, env={"YONDER_LOG": "debug"} | env)


def refusal(box, server, env):
    listing = box.yonder("devices", "--on", server.address, env=env)
    assert listing.status == 1
    return listing.out + listing.err


@pytest.mark.parametrize(
    ("client", "server", "messages", "bulk"),
    [
        ("auto", "auto", "shm", "shm"),
        ("shm", "auto", "shm", "shm"),
        ("auto", "shm", "shm", "shm"),
        ("tcp", "auto", "tcp", "tcp"),
        ("auto", "tcp", "tcp", "tcp"),
        pytest.param("fabric", "auto", "tcp", "fabric", marks=needs_fabric),
        pytest.param("auto", "fabric", "tcp", "fabric", marks=needs_fabric),
    ],
)
def test_either_end_can_choose(box, client, server, messages, bulk):
    node = box.serve("--allow-plain-data", env=using(server)).address
    assert transports_of(compute(box, node, using(client) | PLAIN)) == (messages, bulk)


def test_the_private_server_shares_memory(box):
    assert transports_of(compute(box, "local", using(None))) == ("shm", "shm")


def test_auto_does_not_load_libfabric_without_hardware(box):
    if list(Path("/sys/class/infiniband").glob("*")):
        pytest.skip("this machine has RDMA hardware")
    server = box.serve("--allow-plain-data", env=using("tcp"))
    guest = box.guest(server.address, "pause", env=using(None) | PLAIN).await_output("ready")
    for pid in (guest.pid, server.latest_worker()):
        assert "libfabric" not in Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize(("client", "server"), [("shm", "tcp"), ("tcp", "shm"), ("fabric", "shm")])
def test_ends_that_disagree_are_told(box, client, server):
    text = refusal(box, box.serve(env=using(server)), using(client))
    assert f"YONDER_TRANSPORT is {client} here and {server} at the other end" in text


@pytest.mark.parametrize(("options", "env"), [((), PLAIN), (("--allow-plain-data",), {})])
def test_rdma_needs_plain_data_from_both_ends(box, options, env):
    text = refusal(box, box.serve(*options, env=using(None)), using("fabric") | env)
    assert "RDMA is not encrypted" in text


@needs_fabric
def test_rdma_without_a_fitting_device_is_refused(box):
    server = box.serve("--allow-plain-data", env=using(None))
    assert "RDMA does not work" in refusal(
        box, server, using("fabric") | PLAIN | {"YONDER_FABRIC_DEVICES": "iw"}
    )


def test_another_host_falls_back_to_tcp_unless_shm_is_demanded(box, installed):
    unshare("--net", "--mount", "--pid", "--fork")
    across = [SOURCE / "scripts/two-hosts", HERE / "serve_on_second_host.sh"]
    across += [installed / "bin/yonder", "second", "env", "YONDER_LOG=debug"]
    program = [GUEST, "compute", 8]
    assert transports_of(box.start(*across, *program, env=using(None))) == ("tcp", "tcp")
    refused = box.start(*across, "YONDER_TRANSPORT=shm", *program, env=using(None)).wait()
    assert refused.status != 0 and "can share memory" in refused.err


def test_opencl_and_servers_need_their_threads(box, server):
    env = {"YONDER_PROGRESS": "caller"}
    assert "works only for CCI" in refusal(box, server, env)
    assert "works only for CCI" in box.yonder("serve", "--listen", "127.0.0.1:0", env=env).complaint()
    assert "works only for CCI" in box.yonder("run", "--", "true", env=env).complaint()


def start_endless_kernel(box):
    server = box.serve(env=SHM)
    guest = box.guest(server.address, "endless_kernel", env=SHM | {"YONDER_TIMEOUT": 5}).await_output("ready")
    worker = server.latest_worker()
    before = cpu_seconds(worker)
    wait_until(lambda: cpu_seconds(worker) > before + 0.1, "the kernel to run")
    return guest, worker


def test_a_killed_client_frees_its_worker(box):
    guest, worker = start_endless_kernel(box)
    guest.signal(signal.SIGKILL)
    wait_until_gone([worker])


def test_a_killed_worker_gives_errors(box):
    guest, worker = start_endless_kernel(box)
    os.kill(worker, signal.SIGKILL)
    assert "worker on the server was killed" in guest.succeeds().complaint()


def scribble(pid, noise):
    spans = re.findall(r"^(\w+)-(\w+) .*yonder-rings", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    assert len(spans) == 2
    try:
        with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
            for start, end in ((int(start, 16), int(end, 16)) for start, end in spans):
                memory.seek(start)
                memory.write(noise(end - start))
    except PermissionError:
        pytest.skip("may not write to a child's memory")


@pytest.mark.parametrize("noise", [bytes, random.Random(1).randbytes], ids=["zeros", "random"])
def test_scribbling_on_the_rings_gives_errors(box, noise):
    guest, worker = start_endless_kernel(box)
    guest.signal(signal.SIGSTOP)  # or it may notice and unmap them before the last write
    scribble(guest.pid, noise)
    guest.signal(signal.SIGCONT)
    assert "the connection was lost" in guest.succeeds().complaint()
    wait_until_gone([worker])


def test_a_fork_leaves_the_parents_rings_alone(box):
    box.guest(box.serve(env=SHM).address, "fork", env=SHM | FORKING).succeeds()
