"""CCI's programs over each transport, and what is installed for users' own."""

import re
import signal
import socket

import pytest

from cci_setup import CCI_INFO, PROGRAMS, configure, opened_uri
from processes import cpu_seconds
from sandbox import HERE, SANITIZED, sanitizer_options

LARGEST_POWER = {"sock": 32768, "tcp": 8192, "sm": 256, "verbs": 4096}
QUICK = "-W 2 -i 9"

everywhere = pytest.mark.parametrize("transport", LARGEST_POWER)


def use(box, transport):
    configure(box, f"[lo]\ntransport = {transport}\nip = 127.0.0.1\ndefault = 1\n")
    if transport == "verbs" and "this build has no RDMA" in box.start(CCI_INFO).succeeds().err:
        pytest.skip("needs libfabric")


def start(box, program, flags, env=None):
    return box.start(PROGRAMS / program, *flags.split(), env=env)


def start_pair(box, program, flags, server_flags="", env=None):
    server = start(box, program, f"-s {server_flags}")
    return server, start(box, program, f"-h {opened_uri(server)} {flags}", env)


def run_pair(box, program, flags, server_flags=""):
    server, client = start_pair(box, program, flags, server_flags)
    client.succeeds()
    return server.succeeds(), client


def powers_up_to(largest):
    return [1 << exponent for exponent in range(largest.bit_length())]


def pingpong_sizes(client, latency):
    rows = client.out.partition(f"Bytes\t\tLatency ({latency})\tThroughput\n")[2].splitlines()
    assert rows.pop() == "client done"
    pattern = r"([ \d]{8})\t[ \d]{5,}\.\d\d us\t\t[ \d]{5,}\.\d\d MB/s"
    return [int(re.fullmatch(pattern, row)[1]) for row in rows]


def test_pingpong_with_the_older_uri(box):
    use(box, "sock")
    server = start(box, "pingpong", "-s")
    port = re.fullmatch(r"sock://127\.0\.0\.1:(\d+)", opened_uri(server))[1]
    client = start(box, "pingpong", f"-h ip://127.0.0.1:{port} -W 1 -i 99 -c ru").succeeds()
    assert client.out.startswith("Using RU connection\nOpened sock://127.0.0.1:")
    assert pingpong_sizes(client, "one-way") == [0, *powers_up_to(32768)]
    assert server.succeeds().out == f"Opened sock://127.0.0.1:{port}\nserver done\n"


@everywhere
@pytest.mark.parametrize(("flags", "server_flags"), [("-n -o", "-o"), ("-c RO -b", "-b"), ("-c ru", "")])
def test_pingpong_messages(box, transport, flags, server_flags):
    use(box, transport)
    _, client = run_pair(box, "pingpong", f"{QUICK} {flags}", server_flags)
    assert pingpong_sizes(client, "one-way") == [0, *powers_up_to(LARGEST_POWER[transport])]


@everywhere
@pytest.mark.parametrize(("flags", "largest"), [("-c RU -w -C", 4 << 20), ("-c RO -r -m 300000 -b", 1 << 18)])
def test_pingpong_rma(box, transport, flags, largest):
    use(box, transport)
    _, client = run_pair(box, "pingpong", f"{QUICK} {flags}")
    assert pingpong_sizes(client, "round-trip") == powers_up_to(largest)


def test_pingpong_with_one_size(box):
    use(box, "sm")
    assert pingpong_sizes(run_pair(box, "pingpong", f"{QUICK} -z 100")[1], "one-way") == [100]


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


@everywhere
def test_pingpong_at_a_fixed_service(box, transport):
    use(box, transport)
    service = f"{free_port()}/7" if transport == "sm" else str(free_port())
    server, _ = run_pair(box, "pingpong", f"{QUICK} -z 8", f"-S {service}")
    assert re.search(f"[:/]{service}$", opened_uri(server))


def survivor(box, program, flags, kills_server):
    server, client = start_pair(box, program, f"-b {flags}", "-b")
    client.await_output("Bytes")
    (server if kills_server else client).signal(signal.SIGKILL)
    return client if kills_server else server


def test_nobody_waits_for_ever(box):
    """All at once, since each takes seconds."""
    use(box, "sock")
    rejecting, rejected = start_pair(box, "pingpong", "", "-R")
    survivors = [
        survivor(box, "pingpong", "-i 4000000000", kills_server=True),
        survivor(box, "pingpong", "-i 4000000000 -c ro -w", kills_server=False),
        survivor(box, "stream", "-t 1000", kills_server=True),
    ]
    assert [process.wait(30).status for process in (rejected, *survivors)] == [1, 1, 1, 1]
    assert re.findall(r"again in (\d+) ms", rejected.err) == ["250", "500", "1000", "2000", "4000"]
    assert "CCI_ECONNREFUSED" in rejected.err
    assert rejecting.status is None and cpu_seconds(rejecting.pid) < 2


def stream_rows(process, heading, direction):
    rows = process.out.partition(f"\tBytes\t     # {heading}\t     {heading}\n")[2].splitlines()
    pattern = direction + r": ([ \d]{7})\t([ \d]{12})\t[ \d]{5,}\.\d\d Mb/s\t[ \d]{5,}\.\d\d MB/s"
    return dict(map(int, re.fullmatch(pattern, row).groups()) for row in rows)


@everywhere
@pytest.mark.parametrize(("flags", "server_flags"), [("-b", "-o"), ("-c RO -i 100 -o", "-b")])
def test_stream(box, transport, flags, server_flags):
    use(box, transport)
    server, client = run_pair(box, "stream", f"-t 0.005 {flags}", server_flags)
    sent, received = stream_rows(client, "Sent", "sent"), stream_rows(server, "Rcvd", "recv")
    assert list(sent) == list(received) == powers_up_to(LARGEST_POWER[transport])
    assert received == sent if "RO" in flags else 0 < sum(received.values()) <= sum(sent.values())


def verified_lengths(client):
    return [
        int(length)
        for length in re.findall(r"^Testing length ([ \d]{9}) \.\.\. success\.$", client.err, re.M)
    ]


@everywhere
@pytest.mark.parametrize(
    ("flags", "server_flags", "settings"),
    [
        ("", "", (0, 0, 4194304, 4194304)),
        ("-r -c ro -i 2 -o 3 -O 5 -l 70000 -R 80000 -B", "-B", (3, 5, 80000, 70000)),
    ],
)
def test_rma_verify(box, transport, flags, server_flags, settings):
    use(box, transport)
    server, client = run_pair(box, "rma_verify", flags, server_flags)
    assert client.err.startswith(
        "Testing with local_offset {} remote_offset {} reg_len {} length {}\n".format(*settings)
    )
    assert verified_lengths(client) == powers_up_to(settings[-1])
    assert client.out.endswith("client done\n") and server.out.endswith("server done\n")


@pytest.mark.parametrize("flag", ["-l", "-R"])
def test_rma_verify_takes_one_length_for_the_other(box, flag):
    use(box, "sm")
    _, client = run_pair(box, "rma_verify", f"-w -I {flag} 300", "-I")
    assert "reg_len 300 length 300\n" in client.err
    assert len(re.findall(r"\s[0-9a-f]{2}(?=\s[^.])", client.err)) == sum(powers_up_to(128))


@everywhere
@pytest.mark.parametrize("flags", ["-O 1", "-r -o 1"])
def test_rma_verify_fails_outside_the_registration(box, transport, flags):
    use(box, transport)
    server, client = start_pair(box, "rma_verify", f"-l 256 {flags}")
    assert client.wait().status == 1 and server.wait().status == 1
    assert client.err.endswith("RMA failed with CCI_ERR_RMA_HANDLE.\n")
    assert verified_lengths(client) == powers_up_to(128)


@pytest.fixture
def spoiling(box):
    """The settings under which a process delivers wrong data at 64 bytes."""
    library = box.folder / "faults.so"
    include = f"-I{HERE.parents[1]}/include"
    box.start(
        "cc", "-D_GNU_SOURCE", "-shared", "-fPIC", include, HERE / "cci_faults.c", "-o", library
    ).succeeds()
    return {
        "LD_PRELOAD": library,
        "ASAN_OPTIONS": sanitizer_options("verify_asan_link_order=0")["ASAN_OPTIONS"],
    }


@pytest.mark.parametrize(
    ("program", "flags", "noticing", "message"),
    [
        ("rma_verify", "-w", 1, "64 ... Server reported CRC failed.\n"),
        ("rma_verify", "-r", 1, "64 ... Server reported CRC failed.\n"),
        ("pingpong", QUICK, 1, "64 bytes has come back changed\n"),
        ("pingpong", f"{QUICK} -c ru -r -m 64", 1, "wrong bytes\n"),
        ("pingpong", f"{QUICK} -c ru -w -m 64", 0, "wrong bytes\n"),
        ("stream", "-t 0.001 -c ru", 0, "64 bytes has changed\n"),
    ],
)
def test_wrong_data_is_a_failure(box, spoiling, program, flags, noticing, message):
    use(box, "tcp")
    process = start_pair(box, program, flags, env=spoiling)[noticing].wait()
    assert process.status == 1 and process.err.endswith(message) and "done" not in process.out


@everywhere
def test_opt_shows_every_option(box, transport):
    use(box, transport)
    got = r"\tcci_get_opt\(\) returned CCI_SUCCESS\n"
    numbers = ["SEND_TIMEOUT", "RECV_BUF_COUNT", "SEND_BUF_COUNT", "KEEPALIVE_TIMEOUT"]
    pattern = "".join(rf"Testing CCI_OPT_ENDPT_{name}\n{got}\t\(val = \d+\)\n" for name in numbers)
    pattern += rf"Testing CCI_OPT_ENDPT_RMA_ALIGN\n{got}(\trma_\w+ = 0\n){{6}}"
    pattern += rf"Testing CCI_OPT_ENDPT_URI\n{got}\t\(uri = {transport}://\S+\)\n\n"
    assert re.fullmatch(pattern, start(box, "opt", "-G").succeeds().out)


@pytest.mark.parametrize(
    ("flags", "name", "value"),
    [
        ("--set --tx_timeout=12345", "SEND_TIMEOUT", 12345),
        ("-S --rx_buf_cnt=500", "RECV_BUF_COUNT", 500),
        ("-S --tx_buf_cnt=600", "SEND_BUF_COUNT", 600),
        ("-S --keepalive=7000000", "KEEPALIVE_TIMEOUT", 7000000),
        ("-S -t", "SEND_TIMEOUT", 0),
    ],
)
def test_opt_sets(box, flags, name, value):
    use(box, "tcp")
    lines = start(box, "opt", flags).succeeds().out.splitlines()
    assert lines[0] == f"Testing CCI_OPT_ENDPT_{name}"
    assert lines[3:] == [
        "\tcci_set_opt() returned CCI_SUCCESS",
        "\tcci_get_opt() returned CCI_SUCCESS",
        f"\t(val = {value})",
    ]


def test_opt_shows_only_the_chosen_options(box):
    use(box, "tcp")
    out = start(box, "opt", "--get -r -s -k").succeeds().out
    assert re.findall(r"ENDPT_(\w+)", out) == ["RECV_BUF_COUNT", "SEND_BUF_COUNT", "KEEPALIVE_TIMEOUT"]


@pytest.mark.parametrize("flag", ["-a", "-u", "--align"])
def test_a_refused_option_is_not_a_failure(box, flag):
    use(box, "tcp")
    assert start(box, "opt", f"-S {flag}").succeeds().out.endswith("\tcci_set_opt() returned CCI_EINVAL\n")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("pingpong", "either -s or -h"),
        ("pingpong -s -h URI", "either -s or -h"),
        ("pingpong -s -b -o", "waiting and polling"),
        ("pingpong -s -x", "invalid option"),
        ("pingpong -s extra", "unexpected 'extra'"),
        ("pingpong -h URI -c XX", "UU, RU or RO"),
        ("pingpong -h URI -w", "RMA needs"),
        ("pingpong -h URI -c ro -w -r", "either -w or -r"),
        ("pingpong -h URI -c ro -n", "-n needs"),
        ("pingpong -h URI -i 0", "'0' is not"),
        ("pingpong -h URI -z 3", "3 bytes"),
        ("pingpong -h URI", "cci_connect failed with CCI_EINVAL"),
        ("stream -h URI -t soon", "'soon' is not"),
        ("rma_verify -h URI -c uu", "RMA needs"),
        ("rma_verify -h URI -l 4M", "'4M' is not"),
        ("opt", "either -G or -S"),
        ("opt -G -S", "either -G or -S"),
        ("opt -S", "needs an option"),
    ],
)
def test_bad_usage(box, command, cause):
    use(box, "tcp")
    program, _, flags = command.partition(" ")
    result = start(box, program, flags).wait()
    assert result.status == 1 and cause in result.err


@pytest.fixture
def moved(box, installed):
    return installed.rename(box.folder / "moved")


def test_the_programs_of_a_moved_tree_use_its_library(box, moved):
    for program in "pingpong", "stream", "opt", "rma_verify", "../../bin/cci_info":
        path = moved / "libexec/yonder" / program
        assert box.start(path, "--help").succeeds().out.startswith("usage: ")
        assert f"libcci.so.2 => {moved}/" in box.start("ldd", path).succeeds().out


@pytest.mark.skipif(SANITIZED, reason="a plain program cannot load a library that has a sanitizer")
@pytest.mark.parametrize("compiler", ["cc -std=c11 -x c", "c++ -std=c++11 -x c++"])
def test_a_program_builds_against_a_moved_tree(box, moved, compiler):
    search = {"PKG_CONFIG_PATH": moved / "lib/pkgconfig", "LD_LIBRARY_PATH": moved / "lib"}
    flags = box.start("pkg-config", "--cflags", "--libs", "cci", env=search).succeeds().out.split()
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    box.start(*compiler.split(), *strict, HERE / "cci_user.c", "-o", "user", *flags).succeeds()
    assert "[libcci.so.2]" in box.start("readelf", "--dynamic", "user").succeeds().out
    configure(box, f"[a]\ntransport = sm # near\nColour = {'red' * 200}\n")
    out = box.start("./user", env=search).succeeds().out
    assert out == f"transport=sm\nColour={'red' * 200}\nCCI_EVENT_RECV\n"


def test_the_library_exports_only_its_interface(box, installed):
    table = box.start("nm", "--dynamic", "--defined-only", installed / "lib/libcci.so.2").succeeds().out
    declared = re.findall(r"^CCI_DECLSPEC .*?(cci_\w+)\(", (installed / "include/cci.h").read_text(), re.M)
    assert {line.split()[-1] for line in table.splitlines()} == set(declared)
