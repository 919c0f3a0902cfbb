"""What a suite declares."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .results import Values
from .side import Side

# Programs of our own that run on a side.
GUESTS = Path(__file__).parent / "guests"

# Returns what the program computed, or raises NotPassedError.
Test = Callable[[Side], Values]


@dataclass(frozen=True)
class Suite:
    name: str
    packages: tuple[str, ...]
    find_tests: Callable[[], Mapping[str, Test]]
    quick: tuple[str, ...] = ()  # globs of the tests that --quick runs
    sources: tuple[Path, ...] = ()  # folders with kernel sources, to hide from the server
    mirror: bool = False
    timeout: float = 900  # seconds a program; PoCL compiles slowly
    environment: Callable[[], Mapping[str, str]] = dict  # of its programs and its servers


def each(test: Callable[[str, Side], Values], names: Iterable[str]) -> Callable[[], dict[str, Test]]:
    """Make a test for each name out of a function that takes the name."""
    return lambda: {name: partial(test, name) for name in names}


def run_guest(side: Side, script: str, case: str, env: Mapping[str, str] | None = None) -> Values:
    """Run a script that checks its own result, and prints it as JSON on its last line."""
    run = side.run([sys.executable, GUESTS / script, case], env)
    values: Values = json.loads(run.out.splitlines()[-1])
    return values
