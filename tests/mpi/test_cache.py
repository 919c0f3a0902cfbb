"""Many ranks get one library from the user's cache. The MPI and the build are mocks, for speed."""

import os
import shutil
import signal

import pytest

from processes import wait_until
from sandbox import YONDER, unshare
from test_command import build, build_library, refusal, script

RANKS = 24
MOCK_MPI = """#include <string.h>
int PMPI_Get_library_version(char *text, int *size)
{ *size = strlen(strcpy(text, "Mock MPI %s")); return 0; }"""
SHOW_PRELOAD = (
    '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { return puts(getenv("LD_PRELOAD")) < 0; }'
)
# It writes half a library, and waits there while the file `hold` exists.
MOCK_BUILD = """
echo "$1" >>builds
if [ -e fail ]; then echo "first line"; echo "x.c: error: on purpose"; exit 1; fi
mkdir "$4" && head -c 999 made.so >"$4/libyonder-mpi.so" && head -c 999 made.so >"$4/libcasper.so"
touch begun
while [ -e hold ]; do sleep 0.02; done
cp made.so "$4/libyonder-mpi.so" && cp made.so "$4/libcasper.so"
"""


class Site:
    def __init__(self, box):
        self.box, self.cache = box, box.home / "cache/yonder/mpi"
        self.kit = box.work / "yonder/libexec/yonder/mpi-kit"
        self.kit.mkdir(parents=True)
        (self.kit / "digest").write_text("first")
        (self.kit / "build").write_text(MOCK_BUILD)
        self.yonder = shutil.copy(YONDER, box.new_folder("work/yonder/bin"))
        build_library(box, "made.so", "_Bool yonder_mpi_fits(void) { return 1; }")
        self.mpicc = self.install_mpi("mock", "1.0")
        self.program = build(
            box, "program", SHOW_PRELOAD, f"-Wl,-rpath,{box.work}/mock/lib", compiler=self.mpicc
        )

    def install_mpi(self, name, version):
        (self.box.work / name / "bin").mkdir(parents=True, exist_ok=True)
        library = build_library(self.box, f"{name}/lib/libmpi.so.40", MOCK_MPI % version)
        return script(
            self.box, f'#!/bin/sh\nexec ${{OMPI_CC:-absent-cc}} "$@" {library}\n', f"{name}/bin/mpicc"
        )

    def start(self, *options, env=None, prefix=()):
        return self.box.start(*prefix, self.yonder, "mpi", *options, self.program, env=env)

    def library(self, *options, **how):
        return self.start(*options, **how).succeeds().out.partition(":")[0]

    def builds(self):
        path = self.box.work / "builds"
        return path.read_text().split() if path.exists() else []

    def hold_a_builder(self, **how):
        (self.box.work / "hold").touch()
        builder = self.start(**how)
        wait_until((self.box.work / "begun").exists, "the build")
        return builder

    def start_waiters(self, **how):
        waiters = [self.start(**how) for _ in range(RANKS)]
        wait_until(lambda: all(has_lock_open(each.pid) for each in waiters), "the ranks to wait")
        return waiters

    def release(self):
        (self.box.work / "hold").unlink()


def has_lock_open(pid):
    folder = f"/proc/{pid}/fd"
    try:
        return any(os.readlink(f"{folder}/{fd}").endswith(".lock") for fd in os.listdir(folder))
    except FileNotFoundError:
        return False


@pytest.fixture
def site(box):
    box.env["OMPI_CC"] = "cc"
    made = Site(box)
    box.env["OMPI_CC"] = None
    return made


@pytest.mark.parametrize("has_locks", [True, False], ids=["locks", "no locks"])
def test_one_rank_builds_and_the_others_wait(box, site, has_locks):
    refuses_first = """#include <errno.h>
        #include <fcntl.h>
        int lockf(int fd, int how, off_t size) {
            static int calls;
            return calls++ ? fcntl(fd, F_SETLK, &(struct flock){F_WRLCK}) : (errno = ENOLCK, -1);
        }"""
    env = {} if has_locks else {"LD_PRELOAD": build_library(box, "nolock.so", refuses_first)}
    ranks = [site.hold_a_builder(env=env), *site.start_waiters(env=env)]
    assert [rank.out for rank in ranks] == [""] * len(ranks)
    site.release()
    assert len({rank.succeeds().out for rank in ranks}) == 1
    assert site.builds() == [f"{site.mpicc}"] and sum(rank.err != "" for rank in ranks) == 1


def test_another_rank_takes_over_from_a_killed_builder(site):
    builder, waiters = site.hold_a_builder(), site.start_waiters()
    builder.signal(signal.SIGKILL)
    wait_until(lambda: len(site.builds()) == 2, "a second build")
    site.release()
    assert len({rank.succeeds().out for rank in waiters}) == 1 and len(site.builds()) == 2


def test_a_failure_is_told_by_all_and_tried_by_one(box, site):
    (box.work / "fail").touch()
    for rank in [site.start() for _ in range(RANKS)]:
        assert rank.wait().status == 1 and "error: on purpose; see " in rank.err
    (log,) = site.cache.glob("*.log")
    assert len(site.builds()) == 1 and "first line" in log.read_text()
    assert site.start(env={"OMPI_CC": "gcc"}).wait().status == 1 and len(site.builds()) == 2
    (box.work / "fail").unlink()
    assert site.library("--prepare", env={"OMPI_CC": "gcc"}) and site.library() and len(site.builds()) == 3


def test_a_library_that_cannot_be_loaded_is_not_kept(box, site):
    build_library(box, "made.so", "int absent(void); int yonder_mpi_fits(void) { return absent(); }")
    rank = site.start().wait()
    assert rank.status == 1 and "undefined symbol: absent" in rank.err
    assert [path.suffix for path in site.cache.iterdir()] == [".lock"]


def test_only_a_change_of_the_mpi_or_of_yonder_builds_anew(box, site):
    first = site.library()
    os.utime(box.work / "mock/lib/libmpi.so.40", (1, 1))
    assert site.library(env={"PATH": "/nowhere"}) == first and len(site.builds()) == 1
    site.install_mpi("mock", "1.1")
    second = site.library()
    (site.kit / "digest").write_text("second")
    assert len({first, second, site.library()}) == 3


def test_a_library_that_was_deleted_comes_back(site):
    library = site.library()
    os.remove(library)
    assert site.library() == library and os.path.exists(library)


def test_only_the_programs_own_mpicc_is_taken(box, site):
    stranger = site.install_mpi("stranger", "2.0")
    own = site.mpicc.rename(box.new_folder("elsewhere") / "mpicc")
    assert "name one with --mpicc" in refusal(site.start(env={"PATH": f"{stranger.parent}:/usr/bin"}))
    assert "belongs to another MPI" in refusal(site.start("--mpicc", stranger))
    site.library(env={"PATH": f"{stranger.parent}:{own.parent}:/usr/bin"})
    shutil.rmtree(site.cache)
    site.library("--mpicc", own)
    assert site.builds() == [f"{own}"] * 2


def test_without_a_compiler(site):
    assert "run 'yonder mpi --prepare' where" in refusal(site.start(env={"PATH": "/nowhere"}))


def test_a_program_that_hides_its_mpi(box, site):
    prepared = box.start(site.yonder, "mpi", "--prepare", env={"PATH": f"{site.mpicc.parent}:/usr/bin"})
    folder = prepared.succeeds().out.strip()
    site.program = build(box, "plain", SHOW_PRELOAD)
    for options in (["--mpi", "mock/lib/libmpi.so.40"], ["--mpicc", "mock/bin/mpicc"]):
        assert site.library(*options) == f"{folder}/libyonder-mpi.so"


def test_a_library_that_contradicts_the_program(site):
    other = site.install_mpi("stranger", "2.0").parents[1] / "lib/libmpi.so.40"
    assert f"--mpi says {other}, but" in refusal(site.start("--mpi", other))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [("mount -o remount,ro $0", "Read-only file system"), ("cat /dev/zero >$0/all 2>&-", "No space left")],
    ids=["read-only", "full"],
)
def test_a_home_that_takes_nothing(box, site, spoil, reason):
    prefix = [
        *unshare("--mount"),
        "sh",
        "-c",
        f'mount -t tmpfs -o size=64k none $0; {spoil}; exec "$@"',
        box.home,
    ]
    complaint = refusal(site.start(prefix=prefix))
    assert reason in complaint and "XDG_CACHE_HOME" in complaint and site.builds() == []
