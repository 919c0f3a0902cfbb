"""Runs one suite on both sides."""

import os
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from .compare import loss
from .report import report_native, report_yonder
from .results import Outcome, Store
from .server import Server, serve
from .side import NotPassedError, Side
from .suite import Suite, Test


@dataclass
class Options:
    yonder: Path
    results: Path
    only: str | None
    mirror: bool
    hide: bool
    resume: bool
    verbose: bool
    timeout: float | None


def attempt(test: Test, side: Side) -> Outcome:
    side.log.write_text("")
    start = time.monotonic()
    try:
        outcome = Outcome("pass", values=test(side))
    except NotPassedError as error:
        outcome = Outcome(error.verdict, error.detail)
    outcome.seconds = round(time.monotonic() - start, 2)
    return outcome


@dataclass
class Runner:
    suite: Suite
    tests: Mapping[str, Test]
    options: Options

    def run(self) -> bool:
        """Return whether the suite holds."""
        with mock.patch.dict(os.environ, self.suite.environment()):
            return self._run_sides()

    def _run_sides(self) -> bool:
        suite, names = self.suite.name, list(self.tests)
        native = Store(self.options.results / "native", suite)
        if self.options.only != "yonder":
            self._run_native(native, [name for name in names if name not in native.outcomes])
        baseline = report_native(suite, native, names)
        names = list(filter(native.passed, names))
        if self.options.only == "native" or not names:
            return baseline
        remote = Store(self.options.results / "yonder", suite)
        self._run_yonder(remote, [name for name in names if not self._done(name, native, remote)])
        return report_yonder(suite, native, remote, names) and baseline

    def _done(self, name: str, native: Store, remote: Store) -> bool:
        resumed = self.options.resume and remote.passed(name)
        return resumed and not loss(native.outcomes[name], remote.outcomes[name])

    def _run_native(self, store: Store, names: list[str]) -> None:
        with tempfile.TemporaryDirectory(prefix="parity-") as work:
            self._run_tests(store, names, Path(work), None)

    def _run_yonder(self, store: Store, names: list[str]) -> None:
        with tempfile.TemporaryDirectory(prefix="parity-") as work:
            hidden = [Path(work), *self.suite.sources] if self.options.hide else []
            with serve(self.options.yonder, hidden, store.log("server")) as server:
                self._run_tests(store, names, Path(work), server)

    def _run_tests(self, store: Store, names: list[str], work: Path, server: Server | None) -> None:
        timeout = self.options.timeout or self.suite.timeout
        mirror = self.options.mirror or self.suite.mirror
        for name in names:
            outcome = attempt(self.tests[name], Side(work, store.log(name), timeout, server, mirror))
            store.add(name, outcome)
            if self.options.verbose:
                line = f"{'yonder' if server else 'native'} {self.suite.name}/{name}"
                print(line, outcome.verdict, outcome.seconds, outcome.detail, file=sys.stderr)
