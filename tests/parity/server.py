"""A Yonder server on loopback that, where possible, cannot see the client's files."""

import contextlib
import os
import re
import select
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .process import Command, end_group

PATIENCE_SECONDS = 30
HIDE = 'while [ "$1" != -- ]; do mount -t tmpfs hidden "$1" || exit; shift; done; shift; exec "$@"'


@dataclass
class Server:
    yonder: Path
    address: str
    key: Path


def hiding(folders: list[Path]) -> Command:
    """Return the prefix that runs a command with these folders empty."""
    return ["unshare", "--mount", "sh", "-c", HIDE, "sh", *folders, "--"] if folders else []


def can_hide() -> bool:
    """Even root may lack the right to mount, in a container."""
    probe = [*hiding([Path(tempfile.gettempdir())]), "true"]
    return os.geteuid() == 0 and not subprocess.run(probe, capture_output=True, check=False).returncode


def read_address(child: subprocess.Popen[bytes], log: Path) -> str:
    assert child.stdout
    ready = select.select([child.stdout], [], [], PATIENCE_SECONDS)[0]
    match = re.match(rb"listening on (\S+)", child.stdout.readline()) if ready else None
    if not match:
        raise SystemExit(f"parity: the server did not start\n{log.read_text()}")
    return match[1].decode()


def stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(PATIENCE_SECONDS)
    end_group(child)


@contextlib.contextmanager
def serve(yonder: Path, hidden: list[Path], log: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="parity-server-") as home, log.open("wb") as errors:
        key = Path(home, "key")
        child = subprocess.Popen(
            [*hiding(hidden), yonder, "serve", "--listen", "127.0.0.1:0", "--key", key],
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            process_group=0,
        )
        try:
            yield Server(yonder, read_address(child, log), key)
        finally:
            stop(child)
