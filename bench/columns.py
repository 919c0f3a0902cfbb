"""The ways to reach a device that the benchmark compares."""

import itertools
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import footprint
from hosts import SECOND_HOST, BenchError, Environment, Figures, figures_from, link_bytes, server

FOOTPRINT = "footprint"
BARE_FIGURES = {"roundtrip": "roundtrip", "write": "stream"}  # by the case that each is a limit for
BULK_BYTES = 1 << 28
LEAST_TRAFFIC = {"write": BULK_BYTES, "read": BULK_BYTES, "map": BULK_BYTES, FOOTPRINT: 2 << 30}

_ports = itertools.count(12000, 10)  # pocld takes three in a row


@dataclass(frozen=True)
class Route:
    """How to run an OpenCL program so that it reaches the device."""

    env: Environment
    launcher: list[str] = field(default_factory=list)
    server: int | None = None


@dataclass(frozen=True)
class Bed:
    """The programs under test."""

    programs: Path
    yonder: Path
    peer: Path | None

    @property
    def driver(self) -> Environment:
        """With a peer, every column uses the peer's PoCL, so that only the forwarding differs."""
        if not self.peer:
            return {}
        return {"OCL_ICD_VENDORS": f"{self.peer}/etc/OpenCL/vendors/", "POCL_DEVICES": "cpu"}


@contextmanager
def _through_peer(bed: Bed) -> Iterator[Route]:
    port = next(_ports)
    command = [f"{bed.peer}/bin/pocld", "-a", SECOND_HOST, "-p", str(port)]
    # Without this setting, pocld pauses for 3 s between clients.
    with server(command, port, bed.driver | {"POCLD_ALLOW_CLIENT_RECONNECT": "1"}) as pid:
        remote = {"POCL_DEVICES": "remote", "POCL_REMOTE0_PARAMETERS": f"{SECOND_HOST}:{port}/0"}
        yield Route(bed.driver | remote, server=pid)


@contextmanager
def _through_yonder(bed: Bed, plain: bool) -> Iterator[Route]:
    port = next(_ports)
    yonder, node = str(bed.yonder / "bin/yonder"), f"{SECOND_HOST}:{port}"
    settings = {"YONDER_TRANSPORT": "tcp", "YONDER_KEY": f"{tempfile.gettempdir()}/key"}
    command = [yonder, "serve", "--listen", node, *(["--allow-plain-data"] if plain else [])]
    with server(command, port, bed.driver | settings) as pid:
        data = {"YONDER_PLAIN_DATA": "1"} if plain else {}
        yield Route(settings | data, [yonder, "run", "--on", node, "--"], pid)


def _measure_case(bed: Bed, route: Route, case: str) -> Figures:
    before = link_bytes()
    if case == FOOTPRINT:
        command = [*route.launcher, str(bed.programs / "opencl-footprint")]
        figures = footprint.measure(command, route.env, route.server)
    else:
        figures = figures_from([*route.launcher, str(bed.programs / "opencl-cost"), case], route.env)
    if route.server and link_bytes() - before < LEAST_TRAFFIC.get(case, 2000):
        raise BenchError("the work did not cross the link")
    return figures


def _measure_bare(bed: Bed, figure: str) -> Figures:
    program, port = str(bed.programs / "bare-forwarder"), next(_ports)
    pem = f"{tempfile.gettempdir()}/bare.pem"
    certify = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=bare"]
    subprocess.run([*certify, "-keyout", pem, "-out", pem], capture_output=True, check=True)
    with server([program, "serve", SECOND_HOST, str(port), pem], port, bed.driver):
        return {figure: figures_from([program, "call", SECOND_HOST, str(port)], {})[figure]}


def measure(bed: Bed, column: str, case: str) -> Figures:
    """One cell of the table, with a fresh server."""
    if column == "native":
        return _measure_case(bed, Route(bed.driver), case)
    if column == "bare":
        return _measure_bare(bed, BARE_FIGURES[case]) if case in BARE_FIGURES else {}
    with _through_peer(bed) if column == "peer" else _through_yonder(bed, column == "plain") as route:
        return _measure_case(bed, route, case)
