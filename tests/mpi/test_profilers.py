"""A PMPI profiler sees the program's calls and the program's world, and nothing of the engines."""

import shutil

import pytest

from jobs import HERE, ONE_GHOST, messages
from test_command import build, build_library

SEEN = [
    "early 0",
    "started with 2 ranks",
    "region solve",
    "barrier on the world",
    "1 allreduce",
]
ENGINES = {"thread": {}, "ghosts": {"ranks": 3, "env": ONE_GHOST}}
under_each_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)


def source(name):
    return (HERE / "command" / name).read_text()


def run_paths(mpi):
    return [f"-Wl,-rpath,{mpi.box.work}", f"-Wl,-rpath,{mpi.own_library().parent}"]


def profiled(mpi, *libraries):
    return build(mpi.box, "program", source("profiled.c"), *libraries, *run_paths(mpi), compiler=mpi.mpicc)


@pytest.fixture
def profiler(box, mpi):
    return build_library(box, "libprofiler.so", source("profiler.c"), *run_paths(mpi), compiler=mpi.mpicc)


def seen(job):
    """Every process runs the profiler's constructor, so its line comes more than once."""
    assert messages(job) == []
    lines = job.out.splitlines()
    return [SEEN[0], *(line for line in lines if line != SEEN[0])] if SEEN[0] in lines else lines


@under_each_engine
def test_linked_and_preloaded(mpi, profiler, engine):
    assert seen(mpi.run(profiled(mpi, profiler), **engine)) == SEEN
    env = engine.get("env", {}) | {"LD_PRELOAD": profiler}
    assert seen(mpi.run(profiled(mpi), **(engine | {"env": env}))) == SEEN


def test_linked_behind_libcasper(mpi, profiler):
    program = profiled(mpi, mpi.libraries / "libcasper.so", profiler, f"-Wl,-rpath,{mpi.libraries}")
    assert seen(mpi.run(program, ranks=3, yonder=False)) == SEEN


def test_one_that_would_pass_us_by_is_named_and_stubs_are_ignored(box, mpi):
    looks_up = """#include <dlfcn.h>
        int MPI_Barrier(void *comm) { return ((int (*)(void *))dlsym((void *)-1, "PMPI_Barrier"))(comm); }"""
    profiler = build_library(box, "libnext.so", looks_up)
    stubs = build_library(box, "libstubs.so", "int MPI_Allreduce(void) { __builtin_trap(); }")
    job = mpi.run(profiled(mpi, profiler, mpi.own_library(), stubs), ranks=3, env=ONE_GHOST)
    assert messages(job) and all("libnext.so" in line and "LD_PRELOAD" in line for line in messages(job))


@under_each_engine
def test_a_fortran_program(box, mpi, engine):
    mpifort = mpi.mpicc.with_name(mpi.mpicc.name.replace("mpicc", "mpifort"))
    if not (mpifort.exists() and shutil.which("gfortran")):
        pytest.skip("needs gfortran, and an MPI with Fortran bindings")
    profiler = build_library(box, "libprofiler.so", source("fortran_profiler.c"), compiler=mpi.mpicc)
    program = box.work / "program"
    box.start(mpifort, HERE / "command/profiled.f90", profiler, *run_paths(mpi), "-o", program).succeeds()
    assert sorted(mpi.run(program, **engine).out.splitlines()) == ["2 ranks"] * 2 + ["attribute"] * 2
