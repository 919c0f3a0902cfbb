"""Links of a given rate and delay from the first host of scripts/two-hosts, and measuring what they give."""

import json
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hosts import SECOND, BenchError, Host, client, configure, limit_rate, server

DELAYED_DEVICE = "delayed"
IPERF_PORT, CLOSED_PORT = 5201, 5202
IPERF_SECONDS = 1
PINGS = 200


def loopback() -> Host:
    configure(f"ip netns attach first {os.getpid()}")
    return Host("first", "127.0.0.1")


def ten_gigabits() -> Host:
    limit_rate("eth0", SECOND, "eth0", "10gbit", burst="2m")
    return SECOND


@contextmanager
def delayed_gigabit(delay_line: Path, round_trip_ms: float) -> Iterator[Host]:
    far = Host(SECOND.name, "10.79.0.2")
    one_way_us = round(round_trip_ms * 1000 / 2)
    with client([str(delay_line), DELAYED_DEVICE, "far", str(one_way_us)], {}) as line:
        assert line.stdin and line.stdout
        if not line.stdout.readline():
            raise BenchError("the delay line did not start")
        configure(f"ip link set far netns {far.name} up")
        configure(f"ip link set {DELAYED_DEVICE} up")
        configure(f"ip address add 10.79.0.1/24 dev {DELAYED_DEVICE}")
        configure(f"ip -netns {far.name} address add {far.address}/24 dev far")
        limit_rate(DELAYED_DEVICE, far, "far", "1gbit", burst="80k")
        yield far
        line.stdin.close()


def stream_rate(host: Host, towards_host: bool) -> float:
    """What one iperf3 stream delivers, in MB/s."""
    port = ["--port", str(IPERF_PORT)]
    call = ["iperf3", "--client", host.address, *port, "--json", "--time", str(IPERF_SECONDS)]
    with server(["iperf3", "--server", "--bind", host.address, *port], IPERF_PORT, {}, host.name):
        result = subprocess.run(call if towards_host else [*call, "--reverse"], capture_output=True)
    report = json.loads(result.stdout)
    if "error" in report:
        raise BenchError(f"iperf3: {report['error']}")
    return float(report["end"]["sum_received"]["bits_per_second"]) / 8e6


def _seconds_to_refusal(host: Host) -> float:
    with socket.socket() as caller:
        start = time.perf_counter()
        try:
            caller.connect((host.address, CLOSED_PORT))
        except ConnectionRefusedError:
            return time.perf_counter() - start
    raise BenchError(f"something listens on port {CLOSED_PORT}")


def round_trip_ms(host: Host) -> float:
    """A closed port's refusal comes from the kernel, as the answer to a ping does."""
    return 1000 * statistics.median(_seconds_to_refusal(host) for _ in range(PINGS))
