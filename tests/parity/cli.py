"""Run OpenCL suites and programs natively, then what passed through a Yonder server, and compare.

Exits with 1 if a test is lost, or if nothing in a suite passed.
"""

import argparse
import io
import shutil
import signal
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from . import packages
from .runner import Options, Runner
from .server import can_hide
from .suite import Suite, Test
from .suites import SUITES

BUILT = Path(__file__).resolve().parents[2] / "build/bin/yonder"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="parity", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE[/GLOB]", help=f"{', '.join(SUITES)} (default: all)")
    add("--quick", action="store_true", help="only the subset that CI runs")
    add("--yonder", metavar="PATH", help="the command to test (default: in build/, or on PATH)")
    add("--results", type=Path, metavar="DIR", help="keep results here, and reuse the native ones")
    add("--only", choices=["native", "yonder"], help="run one side")
    add("--resume", action="store_true", help="also reuse the tests that Yonder already kept")
    add("--mirror", action="store_true", help="show every program the native platform's name")
    add("--no-hide", action="store_true", help="let the server see the client's kernel sources")
    add("--timeout", type=float, metavar="SECONDS", help="for each program (default: by suite)")
    add("-v", "--verbose", action="store_true", help="print each test as it ends")
    return parser


def choose_suites(selectors: list[str], quick: bool) -> dict[Suite, list[str]]:
    """Map each chosen suite to the globs of its chosen tests."""
    chosen: dict[Suite, list[str]] = {}
    for selector in selectors or [name for name in SUITES if SUITES[name].quick or not quick]:
        name, _, glob = selector.partition("/")
        if name not in SUITES:
            raise SystemExit(f"parity: no suite {name}; there are {', '.join(SUITES)}")
        chosen.setdefault(SUITES[name], []).append(glob or "*")
    return chosen


def choose_tests(suite: Suite, globs: list[str], quick: bool) -> dict[str, Test]:
    tests = dict(suite.find_tests())
    if quick:
        tests = {name: tests[name] for name in matching(list(tests), list(suite.quick))}
    return {name: tests[name] for name in matching(list(tests), globs)}


def matching(names: list[str], globs: list[str]) -> list[str]:
    def matches(name: str, glob: str) -> bool:
        return fnmatchcase(name, glob.replace("[", "[[]"))  # pytest's names contain brackets

    for glob in globs:
        if not any(matches(name, glob) for name in names):
            raise SystemExit(f"parity: no test matches {glob}")
    return [name for name in names if any(matches(name, glob) for glob in globs)]


def make_options(args: argparse.Namespace, results: Path) -> Options:
    yonder = shutil.which(str(args.yonder or (BUILT if BUILT.exists() else "yonder")))
    remote = args.only != "native"
    if remote and not yonder:
        raise SystemExit("parity: cannot find the yonder command; name it with --yonder")
    hide = remote and not args.no_hide and can_hide()
    if remote:
        print(f"The server {'cannot' if hide else 'can'} see the client's kernel sources.")
    return Options(
        yonder=Path(yonder or "yonder").absolute(),
        results=results.absolute(),
        only=args.only,
        mirror=args.mirror,
        hide=hide,
        resume=args.resume,
        verbose=args.verbose,
        timeout=args.timeout,
    )


def main() -> int:
    args = make_parser().parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, to clean up
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    suites = choose_suites(args.suites, args.quick)
    packages.ensure((name for suite in suites for name in suite.packages), install=not args.quick)
    tests = {suite: choose_tests(suite, globs, args.quick) for suite, globs in suites.items()}
    # A failed run leaves its folder behind, for the logs.
    results = args.results or Path(tempfile.mkdtemp(prefix="parity-results-"))
    options = make_options(args, results)
    failed = [suite.name for suite in suites if not Runner(suite, tests[suite], options).run()]
    print(f"FAILED: {', '.join(failed)}" if failed else "OK")
    if not failed and not args.results:
        shutil.rmtree(results)
    return 1 if failed else 0
