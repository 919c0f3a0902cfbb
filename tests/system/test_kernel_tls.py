"""The kernel encrypts bulk data where it can. scripts/kernel-tls runs these on a kernel that can."""

import os
import re
import signal
import socket
import struct
from pathlib import Path

import pytest

from many_nodes import bytes_through
from processes import PATIENCE, wait_until_gone
from relay import Relay, Wire
from sandbox import CMAKE_CACHE, totals_in

ON = {"YONDER_LOG": "debug"}
OFF = ON | {"YONDER_DISABLE": "ktls,compress,cache"}
CALL_FAILED = 1  # the guest's status
# From <linux/tcp.h> and <linux/tls.h>.
TCP_ULP, SOL_TLS, TLS_TX = 31, 282, 1
TLS_1_3_WITH_AES_128_GCM = struct.pack("HH36x", 0x0304, 51)


def kernel_takes_a_key():
    with socket.create_server(("127.0.0.1", 0)) as port, socket.create_connection(port.getsockname()) as end:
        try:
            end.setsockopt(socket.IPPROTO_TCP, TCP_ULP, b"tls")
            end.setsockopt(SOL_TLS, TLS_TX, TLS_1_3_WITH_AES_128_GCM)
        except OSError:
            return False
    return True


def openssl_gives_a_key():
    headers = Path(re.search(r"^OPENSSL_INCLUDE_DIR:\w+=(.*)", CMAKE_CACHE, re.M)[1])
    found = [*headers.glob("openssl/configuration.h"), *headers.glob("*/openssl/configuration.h")]
    return "OPENSSL_NO_KTLS" not in found[0].read_text()


@pytest.fixture(scope="module")
def best():
    return "the kernel" if kernel_takes_a_key() and openssl_gives_a_key() else "OpenSSL"


def encrypters(process):
    return re.findall(r"records are encrypted by (.*)", process.err)


@pytest.mark.parametrize(
    ("client_env", "server_env"), [(ON, ON), (ON, OFF), (OFF, ON)], ids=["both", "client", "server"]
)
def test_each_end_chooses_for_itself(box, closing, best, client_env, server_env):
    server = box.serve(env=server_env)
    relay = closing(Relay(server.port))
    guest = box.guest(relay.address, "noise_uploads", env=client_env)
    totals = totals_in(guest)
    assert encrypters(guest) == [best if client_env is ON else "OpenSSL"]
    assert encrypters(server.process) == [best if server_env is ON else "OpenSSL"]
    # The records' headers and tags, 22 bytes in 16 KiB, are counted whoever makes them.
    counted = totals["bytes_sent"] + totals["bytes_received"]
    assert abs(bytes_through(relay) - counted) < totals["bytes_sent"] * 11 / 16384


def hold_upload(box, closing, server):
    relay = closing(Relay(server.port, hold="up", record=False))
    guest = box.guest(relay.address, "noise_uploads", env=ON)
    assert relay.holding.wait(PATIENCE)
    return relay, guest


@pytest.mark.parametrize("fault", [Wire.cut_in_flight, Wire.damage], ids=["cut", "damaged"])
def test_a_resumed_stream_chooses_the_same(box, closing, best, fault):
    server = box.serve(env=ON)
    relay, guest = hold_upload(box, closing, server)
    for wire in relay.wires(is_bulk=True):
        fault(wire)
    relay.resume.set()
    assert "resumed" in guest.succeeds().err
    for chosen in map(encrypters, (guest, server.process)):
        assert len(chosen) >= 2 and set(chosen) == {best}


def test_a_peer_that_dies_gives_an_error_and_no_signal(box, closing, best):
    server = box.serve(env=ON)
    relay, guest = hold_upload(box, closing, server)
    worker = server.latest_worker()
    os.kill(worker, signal.SIGKILL)
    wait_until_gone([worker])
    relay.resume.set()
    assert guest.wait().status == CALL_FAILED
    assert "the connection was lost" in guest.err and encrypters(guest) == [best]
