"""dcld, libdOpenCL.so, and their node and log files."""

import re
import signal
import subprocess

import pytest

from many_nodes import STENCIL, serve_many
from sandbox import BUILD, GUEST, OCLGRIND, POCL, POCL_NAME, SANITIZED, Server, platforms_in

DCLD = BUILD / "bin/dcld"
LIBRARY = BUILD / "lib/libdOpenCL.so"
DAEMON_LOG, CLIENT_LOG = "dcl_127.0.0.1.log", "dcl_host.log"

needs_no_sanitizer = pytest.mark.skipif(SANITIZED, reason="clinfo cannot load a library with a sanitizer")


def libraries_of(program):
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    return dict(re.findall(r"(\S+) => (\S+)", listing))


# A sanitizer's own library must come first.
RUNTIMES = [path for name, path in libraries_of(LIBRARY).items() if re.match("lib[at]san", name)]
PRELOADED = {"LD_PRELOAD": " ".join([*RUNTIMES, str(LIBRARY)])}


def dcld(box, *options, env=None):
    return Server(box.start(DCLD, *(options or ["127.0.0.1:0"]), env=env))


def list_nodes(box, *servers):
    (box.work / "dcl.nodes").write_text("".join(f"{server.address}\n" for server in servers))


def client(box, *scenario, env=None):
    return box.start(GUEST, *(scenario or ["platforms"]), env=PRELOADED | (env or {}))


def devices_of(process):
    ((name, _, devices),) = platforms_in(process)
    assert name == "dOpenCL"
    return devices


def logs_in(box):
    return {path.name: path.read_text() for path in box.work.glob("*.log")}


def served_platforms(box, server):
    listing = box.yonder("devices", "--json", "--on", server.address).succeeds().out
    return re.findall(r'"platform": "(.*?)"', listing)


@pytest.fixture(params=["preloaded", "in_place"])
def switched(request, box):
    """The settings that give a program libdOpenCL.so."""
    if request.param == "preloaded":
        return PRELOADED
    folder = box.new_folder("lib")
    (folder / "libOpenCL.so.1").symlink_to(LIBRARY)
    return {"LD_LIBRARY_PATH": folder, "LD_BIND_NOW": 1}


def test_help(box):
    assert box.start(DCLD, "--help").succeeds().out.startswith("Usage: dcld [-p NAME] HOST[:PORT]")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("", "no address"),
        ("-h", "-h"),
        ("--bogus 127.0.0.1:0", "--bogus"),
        ("127.0.0.1:0 -p", "-p"),
        ("127.0.0.1:0 extra", "extra"),
        ("127.0.0.1:99999", "99999"),
        ("-p Absent 127.0.0.1:0", "Absent"),
        ("-p portable 127.0.0.1:0", "portable"),
    ],
)
def test_a_mistake_is_named_and_gives_status_1(box, words, named):
    daemon = box.start(DCLD, *words.split()).wait()
    assert (daemon.status, daemon.out) == (1, "") and named in daemon.err


def test_a_port_in_use_gives_status_1(box, server):
    daemon = box.start(DCLD, server.address).wait()
    assert daemon.status == 1 and "in use" in daemon.err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_dcld_ignores_a_hangup_and_stops_when_asked(box, stop):
    daemon = dcld(box, "--hostname", "127.0.0.1:0")
    daemon.process.signal(signal.SIGHUP)
    box.guest(daemon.address, "compute").succeeds()
    daemon.process.signal(stop)
    assert daemon.process.wait().status == 0


def test_dcld_serves_one_platform(box):
    both = box.vendors(POCL, OCLGRIND)
    assert served_platforms(box, dcld(box, "-p", "grind", "127.0.0.1:0", env=both)) == ["Oclgrind"]
    assert served_platforms(box, dcld(box, "--platform", "Portable", "127.0.0.1:0", env=both)) == [POCL_NAME]
    assert len(served_platforms(box, dcld(box, env=both))) == 1


@pytest.mark.parametrize(("host", "warns"), [("localhost", True), ("127.0.0.1", False)])
def test_a_name_that_means_loopback_gets_a_warning(box, host, warns):
    assert ("only to loopback" in dcld(box, f"{host}:0").process.err) == warns
    assert list(logs_in(box)) == [f"dcl_{host}.log"]


def test_dcld_makes_the_default_key_and_says_how_to_copy_it(box):
    hint = dcld(box).process.err
    assert box.key.exists() and str(box.key) in hint and "yonder key" in hint


def test_dcld_serves_the_real_driver_with_the_library_preloaded(box):
    daemon = dcld(box, env=PRELOADED)
    assert served_platforms(box, daemon) == [POCL_NAME]
    box.guest(daemon.address, "compute").succeeds()
    assert list(logs_in(box)) == [DAEMON_LOG]


def run_both_ends(box, env):
    list_nodes(box, daemon := dcld(box, env=env))
    return daemon.process, client(box, env=env).succeeds()


def test_logs_are_made_afresh(box):
    for name in (DAEMON_LOG, CLIENT_LOG):
        (box.work / name).write_text("stale\n" * 1000)
    daemon, guest = run_both_ends(box, {})
    logs = logs_in(box)
    assert "has connected" in logs[DAEMON_LOG] and ": connected" in logs[CLIENT_LOG]
    assert "stale" not in str(logs) and "info:" not in daemon.err + guest.err


@pytest.mark.parametrize(
    ("level", "shown"),
    [
        ("ERROR", set()),
        ("WARNING", {"warning"}),
        ("INFO", {"warning", "info"}),
        ("error", {"warning", "info"}),
        ("VERBOSE", {"warning", "info"}),
    ],
)
def test_log_levels(box, closed_port, level, shown):
    env = {"DCL_LOG_LEVEL": level}
    daemon = dcld(box, "localhost:0", env=env)
    client(box, env=env | {"YONDER_NODES": f"{closed_port()},{daemon.address}"}).succeeds()
    for name in ("dcl_localhost.log", CLIENT_LOG):
        levels = set(re.findall(r"yonder: (\w+):", logs_in(box)[name]))
        assert levels - ({"debug", "verbose"} if level == "VERBOSE" else set()) == shown


def test_logging_to_the_console_makes_no_file(box):
    daemon, guest = run_both_ends(box, {"DCL_LOG_TO_CONSOLE": ""})
    assert "info:" in daemon.err and "info:" in guest.err and logs_in(box) == {}


def test_yonder_log_off_stops_all_logging(box):
    daemon, guest = run_both_ends(box, {"YONDER_LOG": "off", "DCL_LOG_LEVEL": "VERBOSE"})
    assert "info:" not in daemon.err and guest.err == "" and logs_in(box) == {}


def test_run_and_serve_write_no_log_file(box):
    env = {"DCL_LOG_LEVEL": "VERBOSE"}
    for node in (box.serve(env=env).address, "local"):
        box.run_on(node, GUEST, "platforms", env=env).succeeds()
    assert list(box.work.iterdir()) == []


@needs_no_sanitizer
def test_clinfo(box, switched):
    list_nodes(box, dcld(box))
    program = box.start("clinfo", env=switched).succeeds()
    assert re.search(r"Platform Name +dOpenCL", program.out) and re.search(r"of devices +1", program.out)
    assert re.search(r"Platform Extensions .*cl_wwu_dcl", program.out) and "cl_wwu_collective" in program.out
    assert not re.search(r"<.*error -?\d+>", program.out) and program.err == ""


def test_the_stencil(box, switched):
    list_nodes(box, dcld(box), dcld(box))
    program = box.start(STENCIL, 3, env=switched).succeeds()
    assert "on 2 devices" in program.out and "cells match" in program.out and program.err == ""


def test_the_library_exports_the_loaders_functions_and_only_cl_names(box):
    def exports(library):
        table = box.start("nm", "--dynamic", "--defined-only", library).succeeds().out
        return set(re.findall(r" [TDBRWi] (\S+)", table))

    ours, loaders = exports(LIBRARY), exports(libraries_of(GUEST)["libOpenCL.so.1"])
    assert len(loaders) > 100 and {name for name in loaders if name.startswith("cl")} - ours == set()
    assert [name for name in ours if not name.startswith("cl")] == []


def test_a_node_file_as_people_save_it(box):
    first, second = serve_many(box, [{}] * 2)
    text = f"\ufeff# nodes\r\n\r\n {first.address}\t# one\r\n{first.address}\r\nLOCALHOST:{second.port}"
    (box.work / "dcl.nodes").write_bytes(text.encode())
    guest = client(box)
    assert devices_of(guest) == 2 and guest.err == ""


def test_a_bad_line_is_named_and_the_others_count(box, server):
    (box.work / "dcl.nodes").write_text(f"\n127.0.0.1:port\n{server.address}\n")
    guest = client(box)
    assert devices_of(guest) == 1 and "dcl.nodes:2:" in guest.complaint()


def test_the_named_node_file_wins_without_a_fallback(box, server):
    list_nodes(box, server)
    (box.work / "empty").write_text("")
    found = {name: devices_of(client(box, env={"DCL_NODE_FILE": name})) for name in ("", "empty", "absent")}
    assert found == {"": 1, "empty": 0, "absent": 0}


def test_no_node_file_gives_a_warning_and_no_devices(box):
    assert devices_of(client(box)) == 0 and "dcl.nodes" in logs_in(box)[CLIENT_LOG]
