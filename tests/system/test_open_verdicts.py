"""Faults that come before it is known whether a kernel has written through `const`."""

import os
import signal

import pytest

from many_nodes import scenario, serve_many
from sandbox import OPENCL_PROGRAMS

SLOW_TO_VERIFY = {"OPENCL_LAYERS": OPENCL_PROGRAMS / "libunreliable_driver.so", "UNRELIABLE_HOLD": "hold"}


@pytest.fixture
def nodes(box):
    return serve_many(box, [{}, SLOW_TO_VERIFY])


def test_a_failed_command_does_not_bring_back_older_bytes(box, nodes):
    scenario(box, nodes, "failure_before_the_verdict").succeeds()


@pytest.mark.parametrize("name", ["write_behind_a_failure", "read_behind_a_write_behind_a_failure"])
def test_a_failed_command_does_not_take_back_the_write_of_the_next(box, nodes, name):
    scenario(box, nodes, name).succeeds()


def test_a_death_does_not_cost_a_later_write_elsewhere(box, nodes):
    guest = scenario(box, nodes, "death_before_the_verdict").await_output("ready")
    os.kill(nodes[1].latest_worker(), signal.SIGKILL)
    guest.tell()
    guest.succeeds()
