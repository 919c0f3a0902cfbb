"""Real programs, each with a knob for its amount of work and a result to compare."""

import hashlib
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hosts import BenchError

GUESTS = Path(__file__).resolve().parent / "guests"
DEBIAN_PYTHON = "/usr/bin/python3"
HASHCAT = "hashcat -m 0 -a 3 -D 1,2 -O --force --potfile-disable --restore-disable --backend-ignore-cuda"
PASSWORDS = ("aaaaaaaaaa", "yondaaaaaa", "zzzzzaaaaa")  # all are early among the candidates
ABSENT_PASSWORD = "0"  # so that the search goes on to its limit
EXHAUSTED = 1

Ended = subprocess.CompletedProcess[str]


@dataclass(frozen=True)
class Workload:
    unit: str
    trial_amount: int  # about a second's work for a CPU
    command: Callable[[int], list[str]]
    result: Callable[[Ended], list[float]]
    tolerance: float  # relative


def _require_status(ended: Ended, status: int) -> None:
    if ended.returncode != status:
        raise BenchError(f"it ended with status {ended.returncode}: {ended.stderr.strip()}")


def _digest(password: str) -> str:
    return hashlib.md5(password.encode()).hexdigest()


def _hashcat_command(words: int) -> list[str]:
    hashes = Path(tempfile.gettempdir(), "hashes")
    hashes.write_text("".join(f"{_digest(password)}\n" for password in (*PASSWORDS, ABSENT_PASSWORD)))
    return [*HASHCAT.split(), "--markov-disable", "--limit", str(words), str(hashes), "?l" * 10]


def _candidates_tried(ended: Ended) -> list[float]:
    _require_status(ended, EXHAUSTED)
    for password in PASSWORDS:
        if f"{_digest(password)}:{password}" not in ended.stdout:
            raise BenchError(f"it did not find the password {password}")
    return [float(re.findall(r"^Progress\.+: (\d+)", ended.stdout, re.MULTILINE)[-1])]


def _guest_command(script: str, amount: int) -> list[str]:
    return [DEBIAN_PYTHON, str(GUESTS / script), str(amount)]


def _printed_numbers(ended: Ended) -> list[float]:
    _require_status(ended, 0)
    return list(json.loads(ended.stdout.splitlines()[-1]))


WORKLOADS = {
    "hashcat": Workload("base words", 7_000, _hashcat_command, _candidates_tried, 0),
    "clblast": Workload("products", 5, partial(_guest_command, "gemm.py"), _printed_numbers, 1e-6),
    "openmm": Workload("steps", 70, partial(_guest_command, "water.py"), _printed_numbers, 1e-3),
}
