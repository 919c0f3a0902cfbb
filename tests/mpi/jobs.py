"""Starts MPI jobs, on one node or across two hosts."""

import contextlib
import importlib.util
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from sandbox import BUILD, SOURCE, YONDER, mpicc_of, mpiexec_beside, unshare

HERE = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests/mpi"
HOSTS = ["first", "second"]
REMOTE_SHELL = HERE / "harness/remote-shell"
TIMED_OUT = 124
ONE_GHOST = {"CSP_NG": 1}

on_mpich = pytest.mark.parametrize("mpi", ["mpich"], indirect=True)  # for what does not depend on the MPI
on_openmpi = pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)


def passed(job):
    """The scenarios that a job has got through so far."""
    return re.findall(r"^passed (\w+)$", job.out, re.M)


def messages(job):
    """Yonder's lines on a job's standard error, without the launcher's."""
    lines = job.wait().err.replace("\0", "").splitlines()  # Open MPI 5 ends its own with a NUL
    return [line for line in lines if line.startswith("yonder")]


class Mpi:
    def __init__(self, family, box, mpicc=None):
        self.family, self.box, self.yonder = family, box, YONDER
        self.mpicc = mpicc or mpicc_of(family)
        self.mpiexec = mpiexec_beside(self.mpicc)
        box.env["YONDER_TRANSPORT"] = None

    @property
    def libraries(self):
        return BUILD / "lib/yonder" / self.family

    def program(self, name):
        """What add_mpi_program has built for this MPI."""
        return PROGRAMS / self.family / name

    def own_library(self):
        """The file of the MPI library itself."""
        listing = self.box.start("ldd", self.libraries / "libyonder-mpi.so").succeeds().out
        return Path(re.search(r"libmpi(?:ch|_abi)?\.so\S* => (\S+)", listing)[1]).resolve()

    def needs_mpi4py(self):
        spec = importlib.util.find_spec("mpi4py.MPI") if importlib.util.find_spec("mpi4py") else None
        soname = self.own_library().name.partition(".")[0] + ".so"
        if not spec or soname not in self.box.start("ldd", spec.origin).succeeds().out:
            pytest.skip(f"needs an mpi4py for {self.family}")

    def start(self, program, *arguments, ranks=2, hosts=1, yonder=True, env=None, options=(), timeout=60):
        """Start `ranks` in all, in equal blocks on the hosts. `program` is a path, or the name of one that
        add_mpi_program has built. `env` is for the ranks and `options` for mpiexec. After `timeout` seconds
        the job ends with the status TIMED_OUT."""
        for stale in self.box.work.glob("release-*"):
            shutil.rmtree(stale)
        launch = self._mpich if self.family == "mpich" else self._openmpi
        own_options, settings = launch(ranks, hosts, dict(env or {}))
        return self.box.start(
            *(self._two_hosts() if hosts > 1 else []),
            *("timeout", "--kill-after=3", timeout),
            *(self.mpiexec, *own_options, *options, "-n", ranks),
            *("env", *(f"{name}={value}" for name, value in settings.items())),
            *([self.yonder, "mpi", "--"] if yonder else []),
            *(self.program(program), *arguments),
        )

    def run(self, program, *arguments, timeout=60, **how):
        """As `start`, but the job must succeed, and pass every scenario that the arguments name."""
        job = self.start(program, *arguments, timeout=timeout, **how).succeeds(patience=timeout + 10)
        named = [str(word) for word in arguments if not str(word).startswith("-")]
        assert not (named and passed(job)) or passed(job) == named
        return job

    def close(self):
        """Launchers put their ranks in sessions of their own, so the test's folder is what marks them."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink() == self.box.work:
                    os.kill(int(process.name), signal.SIGKILL)

    @staticmethod
    def _two_hosts():
        unshare("--net", "--mount", "--pid", "--fork")
        return [SOURCE / "scripts/two-hosts"]

    @staticmethod
    def _slots(ranks):
        return f"{HOSTS[0]}:{(ranks + 1) // 2},{HOSTS[1]}:{ranks // 2}"

    @staticmethod
    def _is_crowded(ranks):
        return ranks > len(os.sched_getaffinity(0))

    def _mpich(self, ranks, hosts, env):
        options, preloads = [], [env["LD_PRELOAD"]] if "LD_PRELOAD" in env else []
        if self._is_crowded(ranks):
            preloads.append(PROGRAMS / "harness/libmpich_yield.so")
        if hosts > 1:
            preloads.append(PROGRAMS / "harness/libmpich_finalize.so")
            options = ["-launcher", "ssh", "-launcher-exec", REMOTE_SHELL, "-iface", "eth0"]
            options += ["-hosts", self._slots(ranks)]
            env = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0"} | env
        return options, env | ({"LD_PRELOAD": ":".join(map(str, preloads))} if preloads else {})

    def _openmpi(self, ranks, hosts, env):
        options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        options += ["--mca", "odls_base_sigkill_timeout", "0"]
        # As variables, so that a test can overrule them. Naming the layers saves a search for hardware.
        defaults = {"pml": "ob1", "btl": "self,vader", "mpi_yield_when_idle": int(self._is_crowded(ranks))}
        defaults["reachable"] = "weighted"  # by netlink, version 5 finds no route within a host
        if hosts > 1:
            options += ["--host", self._slots(ranks), "--mca", "plm_rsh_agent", REMOTE_SHELL]
            defaults |= {"btl": "self,vader,tcp", "btl_tcp_if_include": "eth0", "osc": "sm,pt2pt"}
        if self.mpicc.with_name("prterun").exists():  # version 5 has no pt2pt, and its ucx is not thread-safe
            defaults["osc"] = "sm,rdma"
        return options, {f"OMPI_MCA_{name}": value for name, value in defaults.items()} | env
