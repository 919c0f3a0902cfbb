"""MPI jobs of two ranks on the hosts of scripts/two-hosts, plain or under an engine."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import hosts
from hosts import BenchError, Figures

FAMILIES = {"mpich": "MPICH", "openmpi": "Open MPI"}
ENGINES = ["plain", "thread", "ghosts"]
REMOTE_SHELL = hosts.SCRIPTS.parent / "tests/mpi/harness/remote-shell"
LONGEST_SECONDS = 120


@dataclass(frozen=True)
class Column:
    build: Path
    family: str
    engine: str
    host_names: tuple[str, ...] = ("first", "second")

    @property
    def title(self) -> str:
        return FAMILIES[self.family] if self.engine == "plain" else self.engine.capitalize()

    def program(self, name: str) -> Path:
        return self.build / "bench" / self.family / name

    @contextmanager
    def job(self, program: Path, *arguments: object) -> Iterator[Popen[str]]:
        """Each rank has one core, as when a job fills its nodes: its thread or ghost must share that."""
        if not program.exists():
            raise BenchError(f"{program} has not been built")
        count = 2 if self.engine == "ghosts" else 1
        # On one host, only the first rank's core has a ghost.
        second_count = count if len(self.host_names) > 1 else 1
        options, settings = (self._mpich if self.family == "mpich" else self._openmpi)(count)
        if self.engine == "ghosts":
            settings += ["CSP_NG=1", "CSP_ASYNC_MODE=rma,pt2pt"]
        yonder = [] if self.engine == "plain" else [self.build / "bin/yonder", "mpi", "--"]
        cores = sorted(os.sched_getaffinity(0))
        first, second = (
            ["-n", ranks, "taskset", "-c", core, "env", *settings, *yonder, program, *arguments]
            for ranks, core in ((count, cores[0]), (second_count, cores[-1]))
        )
        command = ["timeout", LONGEST_SECONDS, self._mpiexec(), *options, *first, ":", *second]
        with hosts.client(list(map(str, command)), {}) as process:
            yield process

    def output(self, program: Path, *arguments: object) -> list[str]:
        with self.job(program, *arguments) as process:
            return list(process.stdout or [])

    def figures(self, name: str, *arguments: object) -> Figures:
        return figures_in(self.output(self.program(name), *arguments))

    def _mpiexec(self) -> Path:
        cache = (self.build / "CMakeCache.txt").read_text()
        found = re.search(rf"^YONDER_MPICC_{self.family}:\w+=(/.*)", cache, re.M)
        if not found:
            raise BenchError(f"{self.build} was built without {FAMILIES[self.family]}")
        mpicc = Path(found[1])
        return mpicc.with_name(mpicc.name.replace("mpicc", "mpiexec"))

    def _slots(self, count: int) -> str:
        return ",".join(f"{name}:{2 * count // len(self.host_names)}" for name in self.host_names)

    def _mpich(self, count: int) -> tuple[list[str], list[str]]:
        options = ["-launcher", "ssh", "-launcher-exec", str(REMOTE_SHELL), "-iface", "eth0"]
        options += ["-hosts", self._slots(count)]
        names = ["finalize", "yield"] if count > 1 else ["finalize"]
        shims = [self.build / f"tests/mpi/harness/libmpich_{name}.so" for name in names]
        if not all(shim.exists() for shim in shims):
            raise BenchError("MPICH needs a build with the tests, for the libraries of tests/mpi/harness")
        layers = "tcp,self" if len(self.host_names) > 1 else "sm,self"
        preload = ":".join(map(str, shims))
        return options, [f"UCX_TLS={layers}", "UCX_NET_DEVICES=eth0", f"LD_PRELOAD={preload}"]

    def _openmpi(self, count: int) -> tuple[list[str], list[str]]:
        options = ["--allow-run-as-root", "--bind-to", "none", "--host", self._slots(count)]
        options += ["--mca", "plm_rsh_agent", str(REMOTE_SHELL)]
        settings = ["pml=ob1", "btl=self,vader,tcp", "btl_tcp_if_include=eth0", "osc=sm,pt2pt"]
        return options, [f"OMPI_MCA_{each}" for each in [*settings, f"mpi_yield_when_idle={count - 1}"]]


def figures_in(lines: list[str]) -> Figures:
    return {name: float(value) for name, value, _unit in map(str.split, lines)}
