"""SYCL programs on Intel's driver for CPUs: ours, and those in the folder $PARITY_SYCL_PROGRAMS."""

import os
from functools import partial
from pathlib import Path

from .. import dpcpp
from ..results import Values
from ..side import Side
from ..suite import GUESTS, Suite, Test
from ..upheaval import drain, endure, kills, repeating, restart, two_nodes

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/life.cpp"
GUEST = GUESTS / "sycl_cases.cpp"
BUSY_COMMANDS = 200


def run_source(source: Path, side: Side) -> Values:
    return {"output": side.run([dpcpp.build(source)]).out}


def run_case(case: str, side: Side) -> Values:
    side, env = repeating(side)
    return {"output": side.run([dpcpp.build(GUEST), case], env).out}


def run_program(program: Path, side: Side) -> Values:
    """Many samples pass by skipping what a device lacks, so kernels must run unless the notes say not."""
    notes = program.with_name(f"{program.name}.notes")
    words = notes.read_text().split() if notes.exists() else []
    run = side.run([program], needs_kernels="no-kernels" not in words)
    return {} if "output-varies" in words else {"output": run.out}


def find_programs() -> list[Path]:
    folder = os.environ.get("PARITY_SYCL_PROGRAMS")
    if not folder:
        return []
    found = sorted(path for path in Path(folder).glob("*") if path.is_file() and os.access(path, os.X_OK))
    if not found:
        raise SystemExit(f"parity: PARITY_SYCL_PROGRAMS: no programs in {folder}")
    return [path.absolute() for path in found]


def find_tests() -> dict[str, Test]:
    plain: dict[str, Test] = {
        "life": partial(run_source, EXAMPLE),
        "variables": partial(run_source, GUESTS / "sycl_variables.cpp"),
    }
    plain |= {case: partial(run_case, case) for case in ("rectangles", "relay")}
    plain |= {program.name: partial(run_program, program) for program in find_programs()}
    tests = {f"one-{name}": test for name, test in plain.items()}
    tests |= {f"two-{name}": partial(endure, two_nodes, 0, test) for name, test in plain.items()}
    for upheaval in (drain, restart, kills):
        tests[upheaval.__name__] = partial(endure, upheaval, BUSY_COMMANDS, partial(run_case, "relay"))
    return tests


SUITE = Suite(
    "sycl", packages=(), find_tests=find_tests, mirror=True, timeout=120, environment=dpcpp.environment
)
