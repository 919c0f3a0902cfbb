"""Further hosts, each in a network namespace, on one bridge of the first host."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from hosts import BenchError, Host, interface_bytes

BRIDGE = "switch"
NETWORK = "10.78.0"


def _run(command: str) -> None:
    result = subprocess.run(command.split(), capture_output=True, text=True)
    if result.returncode:
        raise BenchError(f"{command}: {result.stderr.strip()}")


def _plug_in(host: Host, rate: str | None) -> None:
    """The host's port on the bridge has its name."""
    _run(f"ip netns add {host.name}")
    _run(f"ip link add name {host.name} type veth peer name eth0 netns {host.name}")
    _run(f"ip link set {host.name} master {BRIDGE} up")
    _run(f"ip -netns {host.name} address add {host.address}/24 dev eth0")
    _run(f"ip -netns {host.name} link set eth0 up")
    if rate:
        # The queue is long enough to drop nothing, so that no resent byte counts against a node.
        limit = f"root tbf rate {rate} burst 128k limit 16m"
        _run(f"tc qdisc add dev {host.name} {limit}")
        _run(f"tc -netns {host.name} qdisc add dev eth0 {limit}")


@contextmanager
def switched_hosts(count: int, rate: str | None = None) -> Iterator[list[Host]]:
    """`rate`, as tc takes it, limits each direction of each host's link."""
    hosts = [Host(f"node{index}", f"{NETWORK}.{index + 2}") for index in range(count)]
    _run(f"ip link add name {BRIDGE} up type bridge")
    try:
        _run(f"ip address add {NETWORK}.1/24 dev {BRIDGE}")
        for host in hosts:
            _plug_in(host, rate)
        yield hosts
    finally:
        removals = "".join(f"link delete {host.name}\nnetns delete {host.name}\n" for host in hosts)
        removals += f"link delete {BRIDGE}\n"
        subprocess.run(["ip", "-force", "-batch", "-"], input=removals, capture_output=True, text=True)


def client_bytes() -> int:
    """Bytes to and from the first host itself, without those that it only forwards."""
    return interface_bytes(BRIDGE)


def bytes_sent_by(host: Host) -> int:
    return interface_bytes(host.name, ("rx",))
