"""`yonder doctor` names the first thing wrong with each node, and its remedy."""

import itertools
import re
import shutil
import time

import pytest

import protocol
from relay import Listener, Relay
from sandbox import POCL_NAME, YONDER, unshare

NODE_CHECKS = ["name", "port", "key", "versions", "kernel", "link"]


def findings_in(result):
    """For each heading, its checks in order, each with its verdict and its text.

    Notes on the figures are left out, since any busy machine brings them.
    """
    sections = {}
    for line in result.wait().out.splitlines()[:-1]:
        if line.startswith(" "):
            verdict, check, text = line.split(maxsplit=2)
            if (verdict, check) != ("note", "figures"):
                sections[next(reversed(sections))][check] = (verdict, text)
        else:
            sections[line] = {}
    return sections


def assert_fault(result, heading, check, *texts):
    checks = findings_in(result)[heading]
    name, text = next((name, text) for name, (verdict, text) in checks.items() if verdict == "FAIL")
    assert (result.status, name) == (1, check)
    assert all(wanted in text for wanted in texts)
    assert heading == "this machine" or list(checks)[-1] == check


@pytest.fixture
def nobody(box, closed_port):
    """A node that costs no time, for tests of this machine."""
    return closed_port()


def test_a_good_node_passes_every_check_and_bad_ones_do_not_hide_it(box, server, closed_port):
    closed = closed_port()
    result = box.yonder("doctor", "--on", f"{closed},{server.address}")
    assert_fault(result, closed, "port", "connection refused", "start 'yonder serve")
    good = findings_in(result)[server.address]
    assert [(check, verdict) for check, (verdict, _) in good.items()] == [(c, "ok") for c in NODE_CHECKS]
    assert box.yonder("--version").out.split()[1] in good["versions"][1]
    assert re.fullmatch(r"tcp, round trip [1-9]\d* us, .*iB/s to the node, .*iB/s back", good["link"][1])


def test_with_nothing_set_up_it_checks_the_private_server(box):
    result = box.yonder("doctor", env={"YONDER_TRANSPORT": None}).succeeds()
    machine, local = findings_in(result).values()
    assert list(machine) == ["loader", "drivers", "nodes"] and POCL_NAME in machine["drivers"][1]
    assert list(local) == ["versions", "kernel", "link"] and local["link"][1].startswith("shm,")
    assert result.out.endswith("All is well.\n")


@pytest.mark.parametrize(
    ("folder", "entry", "note"),
    [
        ("/sys/bus", "pci/drivers/efa/0000:00:06.0", "TCP on EFA"),
        ("/sys/class", "cxi/cxi0", "TCP on Slingshot"),
        ("/sys/bus", "pci/drivers/efa/module", None),  # the driver, without a device
    ],
)
def test_a_network_without_connected_endpoints_is_noted(box, nobody, folder, entry, note):
    script = f'mount -t tmpfs none {folder}; mkdir -p {folder}/{entry}; exec "$@"'
    result = box.start(*unshare("--mount"), "sh", "-ec", script, "sh", YONDER, "doctor", "--on", nobody)
    verdict, text = findings_in(result)["this machine"].get("network", (None, ""))
    assert (verdict == "note" and note in text and "FI_EP_MSG" in text) if note else verdict is None


class Unsteady(Relay):
    """Holds up two of three small answers."""

    def receive(self, wire, source, direction):
        delays = itertools.cycle([0, 0.025, 0.075])
        for data in super().receive(wire, source, direction):
            time.sleep(next(delays) if direction == "down" and len(data) < 200 else 0)
            yield data


def test_an_unsteady_link_gets_a_note_and_is_no_fault(box, server, closing):
    result = box.yonder("doctor", "--on", closing(Unsteady(server.port)).address).succeeds()
    assert re.search(
        r"note  figures +the round trip is too (noisy|slow) to be right.*measure again", result.out
    )


class Narrow(Relay):
    MEBIBYTES_A_SECOND = 8

    def receive(self, wire, source, direction):
        for data in super().receive(wire, source, direction):
            time.sleep(len(data) / (self.MEBIBYTES_A_SECOND << 20))
            yield data


def test_no_shortcut_makes_a_link_seem_faster_than_it_is(box, server, closing):
    address = closing(Narrow(server.port)).address
    link = findings_in(box.yonder("doctor", "--on", address, env={"YONDER_DISABLE": "near"}))[address][
        "link"
    ][1]
    rates = re.findall(r"([\d.]+) (\w+)/s", link)
    assert len(rates) == 2
    assert all(
        unit == "KiB" or (unit == "MiB" and float(rate) <= Narrow.MEBIBYTES_A_SECOND) for rate, unit in rates
    )


def test_a_broken_loader(box, nobody):
    (box.work / "libOpenCL.so.1").write_text("")
    result = box.yonder("doctor", "--on", nobody, env={"LD_LIBRARY_PATH": box.work})
    assert_fault(result, "this machine", "loader", "no working OpenCL loader", "ocl-icd-libopencl1")


def test_a_damaged_icd(box, nobody):
    prefix = box.new_folder("prefix")
    for folder in "bin", "lib":
        (prefix / folder).mkdir()
    (prefix / "lib/libyonder-icd.so").write_text("")
    result = box.start(shutil.copy(YONDER, prefix / "bin"), "doctor", "--on", nobody)
    assert_fault(result, "this machine", "loader", "libyonder-icd.so", "install Yonder again")


def test_only_local_needs_drivers(box, nobody):
    env = box.vendors()
    assert_fault(box.yonder("doctor", env=env), "this machine", "drivers", "pocl-opencl-icd")
    assert findings_in(box.yonder("doctor", "--on", nobody, env=env))["this machine"]["drivers"][0] == "note"


def test_a_bad_line_in_the_node_list(box, nobody):
    (box.work / "dcl.nodes").write_text(f"{nobody}\nhost:port\n")
    result = box.yonder("doctor")
    assert_fault(result, "this machine", "nodes", "correct")
    assert "dcl.nodes:2" in result.complaint() and nobody in findings_in(result)


def test_a_name_that_does_not_resolve(box):
    name = "x" * 64 + ".invalid:1"  # too long a label to be sent to a name server
    assert_fault(box.yonder("doctor", "--on", name), name, "name", "cannot resolve", "spelling")


def test_the_port_comes_before_a_missing_key(box, nobody):
    assert_fault(box.yonder("doctor", "--on", nobody), nobody, "port", "connection refused")


@pytest.mark.parametrize(
    ("reply", "check", "remedy"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "port", "check the port"),
        (protocol.answer(protocol.OTHER_VERSION, version=0), "versions", "upgrade the server"),
        (protocol.answer(protocol.OTHER_VERSION, version=99), "versions", "upgrade the client"),
    ],
    ids=["another service", "older", "newer"],
)
def test_something_else_on_the_port(box, closing, reply, check, remedy):
    box.yonder("key").succeeds()
    other = closing(Listener(lambda client: client.sendall(reply)))
    assert_fault(box.yonder("doctor", "--on", other.address), other.address, check, remedy)


def test_faults_of_the_key(box, server):
    key = box.work / "key\033[2J"

    def expect(*texts):
        result = box.yonder("doctor", "--on", server.address, env={"YONDER_KEY": key})
        assert_fault(result, server.address, "key", *texts)
        assert "\033" not in result.out

    expect("no key file", "copy it from the server")
    box.yonder("key", "--key", key).succeeds()
    expect("differs", "copy its key file")
    key.chmod(0o644)
    expect("0644", "chmod 600")


def test_transports_that_clash(box, server):
    result = box.yonder("doctor", "--on", server.address, env={"YONDER_TRANSPORT": "shm"})
    assert_fault(result, server.address, "link", "set one of them to auto")


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-Dsquare=2", "cannot build a kernel"),
        ("-Dget_global_id=get_global_offset", "computes 2 squared as 2"),
    ],
    ids=["no build", "wrong result"],
)
def test_a_faulty_driver(box, flag, cause):
    server = box.serve(env={"POCL_EXTRA_BUILD_FLAGS": flag})
    assert_fault(box.yonder("doctor", "--on", server.address), server.address, "kernel", cause, "its driver")
