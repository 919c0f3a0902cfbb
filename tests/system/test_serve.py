"""`yonder serve`."""

import signal
import socket

import pytest

from processes import children_of, is_alive
from sandbox import GUEST, ICD, OCLGRIND, POCL, POCL_NAME, YONDER, platforms_in


def served_platforms(box, server):
    mirrors = platforms_in(box.guest(server.address, "platforms", env={"YONDER_MIRROR": 1}))
    return sorted((name, devices) for name, _, devices in mirrors)


def test_it_makes_a_key_and_picks_a_free_port(box, server):
    assert server.port != 0 and box.key.exists()
    box.run_on(server.address, GUEST, "compute").succeeds()


def test_it_listens_on_ipv6(box):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    server = box.serve(listen="[::1]:0")
    assert server.address == f"[::1]:{server.port}"
    box.guest(server.address, "compute").succeeds()


def test_it_takes_the_key_that_is_named(box):
    server = box.serve("--key", "own-key")
    assert not box.key.exists()
    box.guest(server.address, "compute", env={"YONDER_KEY": "own-key"}).succeeds()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_and_its_workers_and_frees_the_port(box, server, number):
    box.guest(server.address, "endless_kernel").await_output("ready")
    workers = children_of(server.process.pid)
    assert server.latest_worker() in workers
    server.process.signal(number)
    server.process.succeeds()
    assert not any(map(is_alive, workers))
    assert box.serve(listen=server.address).address == server.address


def test_it_serves_every_platform(box):
    server = box.serve(env=box.vendors(POCL, OCLGRIND))
    assert served_platforms(box, server) == [("Oclgrind", 1), (POCL_NAME, 1)]


def test_platform_narrows_what_is_served(box):
    server = box.serve("--platform", "Oclgrind", env=box.vendors(POCL, OCLGRIND))
    assert served_platforms(box, server) == [("Oclgrind", 1)]


@pytest.mark.parametrize("mirror", [0, 1])
def test_it_never_serves_yonders_own_platform(box, server, mirror):
    env = box.vendors(ICD, POCL) | {"YONDER_NODES": server.address, "YONDER_MIRROR": mirror}
    assert served_platforms(box, box.serve(env=env)) == [(POCL_NAME, 1)]
    assert server.serving_workers() == []


def test_under_yonder_run_it_serves_the_native_driver(box):
    assert served_platforms(box, box.serve(prefix=[YONDER, "run"])) == [(POCL_NAME, 1)]
