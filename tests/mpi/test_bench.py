"""The library for MPI benchmarks, and `mpiexec yonder bench --config FILE`."""

import json
import re
import shutil
import socket
import sys

import pytest

from jobs import PROGRAMS, messages, on_mpich, passed
from sandbox import SOURCE, YONDER, unshare

UNNAME_HOST = "import os, socket, sys; socket.sethostname(''); os.execv(sys.argv[1], sys.argv[1:])"
SHORT = """
[run]
samples = 2
{run}
[transports]
sizes = 5, 70K
round_trips = 3
{transports}
[overlap]
sizes = 64K
compute_ms = 1
[clients]
sizes = 5000
sample_ms = 1
{clients}
"""


def short(run="", transports="", clients=""):
    return SHORT.format(run=run, transports=transports, clients=clients)


def bench(mpi, config, *options, **how):
    (mpi.box.work / "bench.ini").write_bytes(config.encode())
    words = ["bench", "--config", "bench.ini", "--json", "run.json", *options]
    return mpi.start(YONDER, *words, yonder=False, **how).wait()


def results(mpi):
    return json.loads((mpi.box.work / "run.json").read_text())


def measured(run, name):
    return {(each["where"], each["variant"], each["bytes"]) for each in run["series"] if each["name"] == name}


def problems(run):
    return [failure["problem"] for failure in run["failures"]]


def bad_network(fault):
    return {"LD_PRELOAD": PROGRAMS / "bench_library/libbench_bad_network.so", "BAD_NETWORK": fault}


def test_library_on_three_ranks(mpi):
    job = mpi.run("bench_scenarios", ranks=3, yonder=False)
    assert passed(job)[-1] == "leaves_mpi_to_the_program"


def test_library_takes_its_option_out_of_the_arguments(mpi):
    job = mpi.run("bench_start", "a", "--config=/dev/null", "b", "--", "--config", "c", yonder=False)
    assert "config /dev/null, left a b -- --config c\n" in job.out
    assert job.out.count("goes on") == 2


@on_mpich
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "there is no configuration file; add --config FILE"),
        (["--config"], "there is no configuration file; add --config FILE"),
        (["--config", "absent"], "cannot read absent, which --config names: No such file or directory"),
        (["--config", "."], "cannot read ., which --config names: Is a directory"),
    ],
)
def test_library_needs_a_config(mpi, words, cause):
    job = mpi.run("bench_start", *words, yonder=False)
    assert job.err == f"bench_start: {cause}\n"
    assert job.out.count("stops") == 2


@on_mpich
def test_library_finds_the_host_or_falls_back(mpi):
    show = [mpi.program("bench_start"), "host"]
    nameless = ["unshare", "--uts", sys.executable, "-c", UNNAME_HOST]
    alone, wired = unshare("--net", "--mount", "--pid", "--fork"), [SOURCE / "scripts/two-hosts"]
    assert mpi.box.start(*wired, *show).succeeds().out == "first 10.77.0.1\n"
    assert mpi.box.start(*wired, *nameless, *show).succeeds().out == "localhost 10.77.0.1\n"
    assert mpi.box.start(*alone, *nameless, *show).succeeds().out == "localhost 127.0.0.1\n"


def test_library_exports_just_its_header(mpi):
    symbols = mpi.box.start("nm", "-Dj", "--defined-only", mpi.libraries / "libyonder-bench.so.0").succeeds()
    header = (SOURCE / "include/yonder/bench.h").read_text()
    assert set(symbols.out.split()) == set(re.findall(r"(yonder_bench_\w+)\(", header))


@on_mpich
def test_library_serves_cpp(mpi):
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    source = mpi.box.work / "user.cpp"
    source.write_text("#include <yonder/bench.h>\nint main() { return yonder_bench_clock_us() == 0; }\n")
    flags = ["-Wall", "-Wpedantic", "-Werror", "-I", SOURCE / "include", "-L", mpi.libraries]
    mpi.box.start("c++", *flags, source, "-lyonder-bench").succeeds()


def test_every_part_on_one_host(mpi):
    job = bench(mpi, short("pairs = 2-1"), "--html", "run.html", ranks=3).succeeds()
    run, host = results(mpi), socket.gethostname()
    pair = f"{host}/2 - {host}/1"
    assert run["hosts"] == [host]
    reliable = {(pair, way, size) for way in ("mpi", "tcp", "shm") for size in (5, 70 << 10)}
    for name in ("latency", "bandwidth"):
        assert {row for row in measured(run, name) if row[1] != "fabric"} == reliable | {(pair, "udp", 5)}
    assert "udp: a datagram holds at most 65452 bytes here" in problems(run)
    for name in ("send to a busy rank", "put to a busy rank"):
        assert measured(run, name) == {(pair, f"{which} Yonder", 64 << 10) for which in ("with", "without")}
    for name in ("kernel round trips", "write and read"):
        assert {row[0] for row in measured(run, name)} == {"1 client", "2 clients", "3 clients"}
    assert all(len(each["samples"]) == 2 and min(each["samples"]) > 0 for each in run["series"])

    assert re.findall(r"^\[(\d+)/10\]", job.err, re.M) == [str(step) for step in range(1, 11)]
    (served,) = [line for line in job.err.splitlines() if " yonder: serving " in line]
    assert "Portable Computing Language" in served
    assert len(messages(job)) == len(run["failures"])
    assert job.out.count(run["id"]) == 1
    assert run["id"] in (mpi.box.work / "run.html").read_text()
    assert not mpi.box.key.exists()


def test_every_part_across_two_hosts(mpi):
    bench(mpi, short(), hosts=2).succeeds()
    run, pair = results(mpi), "first/0 - second/1"
    assert run["hosts"] == ["first", "second"]
    reliable = {(pair, way, size) for way in ("mpi", "tcp") for size in (5, 70 << 10)}
    assert measured(run, "latency") == reliable | {(pair, "udp", 5)}
    assert problems(run) == [
        "shm: the ranks are on different hosts",
        "udp: a datagram holds at most 1444 bytes here",
        "fabric: first has no RDMA device; cci_info lists its devices",
    ]
    assert len(measured(run, "put to a busy rank")) == 2
    assert {row[0] for row in measured(run, "write and read")} == {"1 client", "2 clients"}


@on_mpich
def test_a_named_server(mpi):
    server = mpi.box.serve()
    config = short("parts = clients", clients=f"server = {server.address}")
    bench(mpi, config).succeeds()
    assert len(server.serving_workers()) == 2

    assert bench(mpi, config + "device = 9").status == 1
    assert problems(results(mpi)) == ["1 client: rank 0 finds no device 9 there; see 'yonder devices'"]


@on_mpich
def test_wrong_data_fails_the_run(mpi):
    job = bench(mpi, short("parts = transports", "use = mpi, tcp"), env=bad_network("garble"))
    assert job.status == 1
    assert problems(results(mpi)) == ["tcp: wrong data arrived, near byte 0 of 5"]
    assert {each["variant"] for each in results(mpi)["series"]} == {"mpi"}


@on_mpich
def test_a_sample_that_lost_a_datagram_is_taken_again(mpi):
    bench(mpi, short("parts = transports", "use = udp"), env=bad_network("drop")).succeeds()
    assert {row[1:] for row in measured(results(mpi), "latency")} == {("udp", 5)}


@on_mpich
def test_config_reads_as_people_save_it(mpi):
    lines = ["\ufeff[Run]", "  Parts: Transports ; only", 'pairs = "ALL"', "[ transports ]", "use=MPI,"]
    lines += ["\tsizes = 8B 1 KiB,\u00a02kb # three", "round_trips = 1"]
    bench(mpi, "\r\n".join(lines), "--quick", ranks=3).succeeds()
    rows = measured(results(mpi), "latency")
    assert {row[1:] for row in rows} == {("mpi", 8), ("mpi", 1024), ("mpi", 2048)}
    assert len({row[0] for row in rows}) == 3


@on_mpich
def test_the_sample_file_and_a_single_rank(mpi):
    sample = (SOURCE / "examples/bench.ini").read_text().replace("overlap, clients", "overlap")
    bench(mpi, sample, ranks=1).succeeds()
    assert problems(results(mpi)) == ["transports and overlap: these need two ranks; add -n 2 to mpiexec"]


@on_mpich
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[run]\nsamples", "2: expected [NAME] or KEY = VALUE"),
        ("[rum]", "1: the sections are [run],"),
        ("[run]\nsizes = 8", "2: [run] has no key 'sizes'"),
        ("[run]\nsamples = 0", "2: samples is '0'; set it to a whole number from 1 to 200"),
        ("[run]\nsamples = 2\nsamples = 3", "3: samples is set on line 2 already"),
        ("[run]\npairs = 0-2", "2: pairs is '0-2'; set it to hosts, all, or pairs"),
        ("[transports]\nuse = tcpp", "2: use is 'tcpp'; set it to one or more of mpi, tcp, shm, udp, fabric"),
        ("[overlap]\nsizes = 1,024", "2: sizes is '1,024'; set it to at most 32 sizes"),
        ("[clients]\nserver = localhost:port", "2: server is 'localhost:port'; set it to HOST[:PORT]"),
    ],
)
def test_a_bad_config_gives_one_message(mpi, config, cause):
    job = bench(mpi, config)
    assert job.complaint().startswith(f"yonder: bench.ini:{cause}")
    assert job.status == 2
    assert not (mpi.box.work / "run.json").exists()


def test_an_output_that_cannot_be_written_ends_the_run_at_once(mpi):
    job = bench(mpi, short(), "--html", "absent/run.html")
    assert messages(job) == ["yonder: cannot write absent/run.html: No such file or directory"]
    assert job.status == 1
    assert "[1/" not in job.err


@on_mpich
def test_the_launcher_of_another_mpi_is_refused(mpi):
    """Its processes each find a world of one."""
    job = bench(mpi, short(), "--mpi", "mpich", ranks=1, env={"OMPI_COMM_WORLD_SIZE": 4})
    (message,) = messages(job)
    assert job.status == 1 and "this launcher is not of the MPI that Yonder was built with" in message
