import contextlib
import resource
import socket

import pytest

pytest.register_assert_rewrite("processes", "sandbox")

from sandbox import BUILD, Sandbox  # noqa: E402

SKIPPED_FOR_CTEST = 77

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture
def box(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def server(box):
    return box.serve()


@pytest.fixture
def installed(box):
    """The prefix of a fresh installation."""
    box.start("cmake", "--install", BUILD, "--prefix", box.folder / "prefix").succeeds()
    return box.folder / "prefix"


@pytest.fixture
def closing():
    """A function that returns its argument, and closes it after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def closed_port(closing):
    """A function that gives an address where nobody listens, nor can start to."""

    def reserve():
        holder = closing(socket.socket())
        holder.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{holder.getsockname()[1]}"

    return reserve


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.when == "call" and "box" in item.funcargs:
        report.sections.append(("processes", "\n".join(map(repr, item.funcargs["box"].processes[-6:]))))


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == pytest.ExitCode.OK and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = SKIPPED_FOR_CTEST
