"""CCI's devices: the file in CCI_CONFIG, CCI_CTP and CCI_DEBUG."""

import re
import socket

import pytest

from cci_setup import CCI_INFO, PROGRAMS, configure
from sandbox import unshare

CLEAN = """[udp]
transport = sock
ip = 127.0.0.1
[stream]
transport = tcp
interface = lo
mtu = 1500
default = 1
"""
CLEAN_LISTING = "Found 2 CCI devices:\n 0: stream (tcp) MSS=1492 (default)\n 1: udp (sock) MSS=65452\n"
SM = "[memory]\ntransport = sm\n"
TCP = "[a]\ntransport = tcp\nip = 127.0.0.1\n"


def info(box, text, **env):
    configure(box, text)
    return box.start(CCI_INFO, env=env).wait()


def names(process):
    return re.findall(r"^ *\d+: (.*) \((?:sock|tcp|sm|verbs)\)", process.succeeds().out, re.MULTILINE)


def in_own_network(box, commands, **env):
    return box.start(*unshare("--net"), "sh", "-ec", f'{commands}; exec "$0"', CCI_INFO, env=env).succeeds()


SAVED = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "indented": CLEAN.replace("\n", "\n \t"),
    "trailing blanks": CLEAN.replace("\n", " \t\n\n"),
    "no blanks": CLEAN.replace(" ", ""),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "padded heading": CLEAN.replace("[", "[ ").replace("]", " ]"),
    "comments": "# [x]\n" + CLEAN.replace("\n", "# mtu = 1\n  # é\n"),
    "semicolons": "; [x]\n" + CLEAN.replace("\n", " ; mtu = 1\n"),
    "no last newline": CLEAN.rstrip(),
    "long comments": CLEAN.replace("\n", " #" + "x = 1 " * 1000 + "\n"),
    "long padding": CLEAN.replace("=", " " * 500 + "="),
    "long value": CLEAN + "note = " + "x" * 5000,
    "case": CLEAN.replace("transport = tcp", "Transport = TCP").replace("default = 1", "DEFAULT = Yes"),
    "quotes": CLEAN.replace("127.0.0.1", '"127.0.0.1"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(box, way):
    result = info(box, SAVED[way]).succeeds()
    assert (result.out, result.err) == (CLEAN_LISTING, "")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("transport = tcp\n", 1, "before the first"),
        ("\n[a\n", 2, "heading"),
        ("[a] transport = sm\n", 1, "heading"),
        ("[]\n", 1, "no name"),
        (SM + "# fine\r\nmss 256\n[b\n", 4, "KEY = VALUE"),
        (SM + "= 1\n", 3, "no key"),
        (SM + "transport = tcp\n", 3, "on line 2 already"),
        (SM + "priority = 101\n", 3, "priority is '101'"),
        (SM + "default = maybe\n", 3, "default is 'maybe'"),
        (SM + "default = 1\n" + TCP + "default = 1\n", 7, "[memory] is the default already"),
        (SM + "mss = 4097\n", 3, "to 4096"),
        (SM + "pid = -1\n", 3, "pid is '-1'"),
        (SM + "path = tmp\n", 3, "absolute"),
        (SM + "path = /" + "x" * 80, 3, "at most"),
        (TCP + "port = 65536\n", 4, "port is '65536'"),
        (TCP + "port =\n", 4, "port is ''"),
        (TCP + "mtu = 8\n", 4, "mtu is '8'"),
        (TCP + "bufsize = 4k\n", 4, "bufsize is '4k'"),
        ("[a]\ntransport = tcp\nip = 127.0.0\x1b\n", 3, "ip is '127.0.0?'"),
        (SM.encode("utf-16"), 1, "UTF-8"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_line(box, text, line, cause):
    result = info(box, text)
    message, failure = result.err.splitlines()
    assert message.startswith(f"cci:{result.pid}:{box.env['CCI_CONFIG']}:{line}: ") and cause in message
    assert (failure, result.out, result.status) == ("cci_info: cci_init failed with CCI_ERROR", "", 1)


@pytest.mark.parametrize("name", ["missing.ini", "."])
def test_an_unreadable_file_is_named(box, name):
    result = box.start(CCI_INFO, env={"CCI_CONFIG": name}).wait()
    assert f"cannot read {name}" in result.err and "CCI_ERROR" in result.err and result.status == 1


@pytest.mark.parametrize(
    ("settings", "line", "cause"),
    [
        ("", 1, "no transport"),
        ("ip = 127.0.0.1\n", 1, "no transport"),
        ("transport = gni\n", 2, "not gni"),
        ("transport = tcp\n", 1, "an ip or an interface"),
        ("transport = tcp\ninterface = lo\nip = 203.0.113.77\ndefault = 1\n", 4, "203.0.113.77"),
        ("transport = sock\ninterface = absent0\n", 3, "absent0"),
    ],
)
def test_a_skipped_section_says_why(box, settings, line, cause):
    result = info(box, "[other]\n" + settings + SM + "default = 1\n")
    assert names(result) == ["memory"]
    assert f"cci.ini:{line}: skipping [other]: " in result.complaint() and cause in result.complaint()


def test_the_last_of_a_repeated_key_counts(box):
    result = info(box, SM + "mss = 512\nmss = 1024\n").succeeds()
    assert "MSS=1024" in result.out and "cci.ini:3: line 4 overrides this mss" in result.complaint()


def test_a_file_without_sections_gives_no_devices(box):
    assert info(box, "# nothing\n").succeeds().out == "Found 0 CCI devices.\n"


def test_there_is_no_limit_on_devices_or_their_names(box):
    wanted = [f"{'device' * 50} {number}" for number in range(100)]
    assert names(info(box, "".join(f"[{name}]\ntransport = sm\n" for name in wanted))) == wanted


@pytest.mark.parametrize(
    ("setting", "first"),
    [
        ("", "a"),
        ("default = 0", "a"),
        ("default = 1", "memory"),
        ("priority = 29", "a"),
        ("priority = 31", "memory"),
    ],
)
def test_the_default_comes_first_and_then_the_higher_priority(box, setting, first):
    assert names(info(box, f"{SM}{setting}\n{TCP}"))[0] == first


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ("transport = tcp\nip = 127.0.0.2", 8992),
        ("transport = tcp\nip = 127.0.0.1\nmtu = 20000", 8992),
        ("transport = sock\nip = 127.0.0.1\nmtu = 1500", 1444),
        ("transport = sm", 256),
        ("transport = sm\nmss = 4096", 4096),
    ],
)
def test_the_largest_message(box, settings, size):
    assert f" MSS={size} " in info(box, f"[a]\n{settings}\n").succeeds().out


def test_sm_is_named_by_its_settings(box):
    configure(box, f"{SM}path = /nowhere/cci/\npid = 12\nid = 34\n")
    out = box.start(PROGRAMS / "opt", "-G", "--uri").succeeds().out
    assert f"(uri = sm:///nowhere/cci/{socket.gethostname()}/12/34)" in out


def test_a_machine_with_only_loopback_has_devices(box):
    result = in_own_network(box, "ip link set lo up", CCI_CONFIG="")
    assert result.out.splitlines() == [
        "Found 3 CCI devices:",
        " 0: lo (tcp) MSS=8992 (default)",
        " 1: lo (sock) MSS=65452",
        f" 2: sm{result.pid} (sm) MSS=256",
    ]


def test_loopback_follows_the_other_interfaces_and_those_that_are_down_come_last(box):
    commands = [
        "ip link set lo up",
        "ip link add name on mtu 1400 type veth peer name other",
        "ip link add name off type veth",
        "ip address add 10.78.0.1/24 dev on",
        "ip address add 10.78.0.2/24 dev on",
        "ip address add 10.79.0.1/24 dev off",
        "ip link set dev other up",
        "ip link set dev on up",
        "until ip link show dev on | grep -q 'state UP'; do sleep 0.02; done",
    ]
    assert in_own_network(box, "; ".join(commands), CCI_CTP="tcp").out.splitlines() == [
        "Found 3 CCI devices:",
        " 0: on (tcp) 10000 MBit/s MSS=1392 (default)",
        " 1: lo (tcp) MSS=8992",
        " 2: off (tcp) 10000 MBit/s MSS=1492 (not up)",
    ]


@pytest.mark.parametrize(
    ("choice", "kept"),
    [("sm", ["memory"]), ("SM, tcp", ["stream", "memory"]), ("^tcp,sm,gni", ["udp"])],
)
def test_cci_ctp_chooses_transports(box, choice, kept):
    result = info(box, CLEAN + SM, CCI_CTP=choice)
    assert names(result) == kept and result.err.count("CCI_CTP leaves out") == 3 - len(kept)


@pytest.mark.parametrize("choice", ["gni", "^sock,tcp,sm,verbs"])
def test_without_a_transport_the_library_does_not_start(box, choice):
    result = info(box, CLEAN, CCI_CTP=choice)
    assert "leaves no transport" in result.err and "CCI_ERR_NOT_FOUND" in result.err and result.status == 1


@pytest.mark.parametrize(("topics", "logged"), [("mem", False), ("mem,CTP", True), ("all", True)])
def test_cci_debug_chooses_topics(box, topics, logged):
    result = info(box, SM, CCI_DEBUG=topics).succeeds()
    assert (f"cci:{result.pid}:device memory: sm" in result.err) == logged


def test_an_unknown_topic_is_named(box):
    assert "CCI_DEBUG has 'con'" in info(box, SM, CCI_DEBUG="con").succeeds().complaint()


def test_yonder_log_silences_warnings(box):
    assert info(box, "[empty]\n", YONDER_LOG="off").succeeds().err == ""
