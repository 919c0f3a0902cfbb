"""Unchanged programs, from an installed tree, with the devices of another host."""

import os
import re
import sys

import pytest

from sandbox import GUEST, HERE, SOURCE, YONDER, totals_in, unshare


@pytest.fixture
def across(box, installed):
    unshare("--net", "--mount", "--pid", "--fork")

    def run(*program, node="second"):
        hosts = [SOURCE / "scripts/two-hosts", HERE / "serve_on_second_host.sh"]
        return box.start(*hosts, installed / "bin/yonder", node, *program).succeeds(patience=800)

    return run


@pytest.mark.parametrize("node", ["second", "[fd77::2]:4000"])
def test_clinfo(across, node):
    if "[" in node and not os.path.isdir("/proc/sys/net/ipv6"):
        pytest.skip("needs IPv6")
    out = across("clinfo", node=node).out
    assert re.search(r"Platform Name +Yonder", out) and re.search(r"Number of devices +1", out)
    assert not re.search(r"<.*error -?\d+>", out)


def test_clpeak(across):
    program = across("clpeak", "--kernel-latency")
    assert re.search(r"Kernel launch latency : [\d.]+ us", program.out)
    assert totals_in(program)["kernels"] > 0


def test_the_example(box, across, installed):
    program = across(installed / "libexec/yonder/mandelbrot")
    assert "pixels match" in program.out and totals_in(program)["kernels"] > 0
    assert (box.work / "mandelbrot.png").read_bytes().startswith(b"\x89PNG")


def test_pyopencl_arrays(across):
    program = across(sys.executable, HERE / "guest/arrays.py")
    assert program.out == "right on Yonder\n" and totals_in(program)["kernels"] > 0


def test_a_fast_link_is_remembered_until_it_proves_slow(box):
    unshare("--net", "--mount", "--pid", "--fork")
    script = [SOURCE / "scripts/two-hosts", HERE / "change_the_rate.sh"]
    box.start(*script, YONDER, GUEST, env={"YONDER_DISABLE": None}).succeeds()
    first, slowed, last = ((box.work / step).read_text() for step in ("first", "slowed", "last"))
    verdicts = re.findall(r"its link has proved (\w+)", first)
    if verdicts[-1:] != ["fast"]:
        pytest.skip("this machine is too busy for a link to prove fast")
    assert "was fast" not in first and "was fast" in slowed and "was fast" not in last
    assert int(re.search(r"bytes_saved=(\d+)", last)[1]) > 10 << 20


@pytest.mark.skipif(os.environ.get("YONDER_TEST_SLOW") != "1", reason="needs YONDER_TEST_SLOW=1")
def test_hashcat(box, across):
    box.env["XDG_DATA_HOME"] = box.home / "data"
    digest = "e2fc714c4727ee9395f324cd2e7f331f"
    options = "-m 0 -a 3 -D 1 -O --force --potfile-disable"
    program = across("hashcat", *options.split(), digest, "?l?l?l?l")
    assert f"{digest}:abcd" in program.out and totals_in(program)["kernels"] > 0
