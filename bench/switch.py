"""Further hosts, each in a network namespace, on one bridge of the first host."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from hosts import Host, configure, interface_bytes, limit_rate

BRIDGE = "switch"
NETWORK = "10.78.0"


def _plug_in(host: Host, rate: str | None) -> None:
    """The host's port on the bridge has its name."""
    configure(f"ip netns add {host.name}")
    configure(f"ip link add name {host.name} type veth peer name eth0 netns {host.name}")
    configure(f"ip link set {host.name} master {BRIDGE} up")
    configure(f"ip -netns {host.name} address add {host.address}/24 dev eth0")
    configure(f"ip -netns {host.name} link set eth0 up")
    if rate:
        limit_rate(host.name, host, "eth0", rate)


@contextmanager
def switched_hosts(count: int, rate: str | None = None) -> Iterator[list[Host]]:
    """`rate`, as tc takes it, limits each direction of each host's link."""
    hosts = [Host(f"node{index}", f"{NETWORK}.{index + 2}") for index in range(count)]
    configure(f"ip link add name {BRIDGE} up type bridge")
    try:
        configure(f"ip address add {NETWORK}.1/24 dev {BRIDGE}")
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
