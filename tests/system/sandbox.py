"""A private home, in which a test starts servers and clients."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from processes import Process, descendants_of, wait_until

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
BUILD = Path(os.environ.get("YONDER_TEST_BUILD", SOURCE / "build")).resolve()
YONDER = BUILD / "bin/yonder"
ICD = BUILD / "lib/libyonder-icd.so"
GUEST = BUILD / "tests/system/guest"
OPENCL_PROGRAMS = BUILD / "tests/opencl"

POCL = Path("/etc/OpenCL/vendors/pocl.icd").read_text().strip()
POCL_NAME = "Portable Computing Language"
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
# For a server: a device with memory of its own, which chooses its addresses.
DISCRETE = {"OPENCL_LAYERS": OPENCL_PROGRAMS / "libdiscrete_memory.so"}

# Where scripts/install-dependencies unpacks them, and the settings under which they need no GPU.
UNPACKED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "yonder-tools/drivers"
GPU_DRIVERS = {
    "rusticl": (
        "*/usr/lib/*/libRusticlOpenCL.so.1",
        {"LP_CL": 1, "RUSTICL_ENABLE": "llvmpipe", "MESA_SHADER_CACHE_DIR": BUILD / "mesa-cache"},
    ),
    "neo": (
        "*/usr/lib/*/intel-opencl/libigdrcl.so",
        {
            "NEOReadDebugKeys": 1,
            "SetCommandStreamReceiver": 1,
            "ProductFamilyOverride": "tgllp",
            "UseAubStream": 0,
            "AUBDumpCaptureFileName": "/dev/null",
        },
    ),
}

MPI_FAMILIES = ["mpich", "openmpi"]

CMAKE_CACHE = (BUILD / "CMakeCache.txt").read_text()
SANITIZED = bool(re.search(r"^YONDER_SANITIZE:\w+=.", CMAKE_CACHE, re.M))
takes_minutes = pytest.mark.skipif(not os.environ.get("CI"), reason="takes minutes; set CI=true")
needs_fabric = pytest.mark.skipif(
    "LIBFABRIC_FOUND:INTERNAL=1" not in CMAKE_CACHE, reason="built without libfabric"
)
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|Sanitizer:DEADLYSIGNAL|: runtime error: ")
TSAN_SUPPRESSIONS = Path(__file__).resolve().with_name("tsan.supp")
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "allocator_may_return_null=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": f"allocator_may_return_null=1 atexit_sleep_ms=0 suppressions='{TSAN_SUPPRESSIONS}'",
}
# In a child, all that only the parent's threads point to would count as leaked.
FORKING = {"ASAN_OPTIONS": "detect_leaks=0"}


def sanitizer_options(more):
    return {name: f"{options} {more}" for name, options in SANITIZER_OPTIONS.items()}


def unshare(*kinds):
    """The start of a command that runs in namespaces of its own. Skips the test where that is forbidden."""
    command = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *kinds]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("needs root, or user namespaces")
    return command


def gpu_driver(name):
    """The environment in which that is the only driver. Skips the test where it is missing."""
    pattern, settings = GPU_DRIVERS[name]
    library = next(UNPACKED.glob(pattern), None)
    if not library:
        pytest.skip(f"needs {name}: run 'scripts/install-dependencies gpu'")
    return settings | {"OCL_ICD_VENDORS": library}


def mpicc_of(family):
    """The compiler wrapper that the build has used. Skips the test if there is none."""
    found = re.search(rf"^YONDER_MPICC_{family}:\w+=(/.*)", CMAKE_CACHE, re.M)
    if not found:
        pytest.skip(f"needs a build with {family}")
    return Path(found[1])


def mpiexec_beside(mpicc):
    return mpicc.with_name(mpicc.name.replace("mpicc", "mpiexec"))


class Server:
    def __init__(self, process):
        self.process, self.address = process, process.await_address()
        self.port = int(self.address.rpartition(":")[2])

    def serving_workers(self):
        """The process ids of the workers that have had a client, oldest first."""
        return [int(pid) for pid in re.findall(r"has connected to worker (\d+)", self.process.err)]

    def latest_worker(self):
        return wait_until(self.serving_workers, "a client")[-1]


class Sandbox:
    """In the `env` of a process, None removes a variable. All servers and clients share the default key."""

    def __init__(self, folder):
        self.folder = folder
        self.home, self.work, self._logs = (self.new_folder(name) for name in ("home", "work", "logs"))
        self.key = self.home / "config/yonder/key"
        self.processes = []
        self.env = {
            "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin",
            "LC_ALL": "C.UTF-8",
            "HOME": self.home,
            "XDG_CONFIG_HOME": self.home / "config",
            "XDG_CACHE_HOME": self.home / "cache",
            "TMPDIR": self.new_folder("tmp"),
            "POCL_CACHE_DIR": os.environ.get("POCL_CACHE_DIR", BUILD / "pocl-cache"),
            "OCL_ICD_VENDORS": POCL,
            "YONDER_TRANSPORT": "tcp",  # or a server on this machine would be reached past every relay
            "YONDER_DISABLE": "compress,cache",  # or a relay would not see the bytes that a test counts on
            **SANITIZER_OPTIONS,
        }

    def new_folder(self, name):
        (self.folder / name).mkdir()
        return self.folder / name

    def vendors(self, *libraries):
        """The setting that makes the loader find just these drivers."""
        folder = self.new_folder("vendors")
        for index, library in enumerate(libraries):
            (folder / f"{index}.icd").write_text(f"{library}\n")
        return {"OCL_ICD_VENDORS": folder}

    def start(self, *command, env=None, **how):
        settings = {name: str(value) for name, value in (self.env | (env or {})).items() if value is not None}
        log_stem = self._logs / str(len(self.processes))
        self.processes.append(Process(command, settings, self.work, log_stem, **how))
        return self.processes[-1]

    def yonder(self, *arguments, env=None):
        return self.start(YONDER, *arguments, env=env).wait()

    def serve(self, *options, listen="127.0.0.1:0", env=None, prefix=(), yonder=YONDER):
        env = {"YONDER_LOG": "info"} | (env or {})
        return Server(self.start(*prefix, yonder, "serve", "--listen", listen, *options, env=env))

    def run_on(self, nodes, *command, env=None):
        """Start a program under `yonder run`."""
        return self.start(YONDER, "run", "--on", nodes, "--", *command, env=env)

    def guest(self, nodes, *scenario, env=None):
        """Start a scenario of guest/ with no process in between, so that signals reach it alone."""
        return self.start(GUEST, *scenario, env={"OCL_ICD_VENDORS": ICD, "YONDER_NODES": nodes} | (env or {}))

    def close(self):
        for process in reversed(self.processes):
            process.end()
        reports = [process.err for process in self.processes if SANITIZER_REPORT.search(process.err)]
        if reports:
            pytest.fail(
                "a sanitizer reported:\n" + "\n".join(text[:20000] for text in reports), pytrace=False
            )


def platforms_in(process):
    """What the scenario `platforms` has printed: a name, a vendor and a count of devices for each."""
    rows = (line.split("|") for line in process.succeeds().out.splitlines() if "|" in line)
    return [(name, vendor, int(devices)) for name, vendor, devices in rows]


def worker_environments(ancestor):
    """The environment with which each worker below a process has started."""
    found = []
    for pid in descendants_of(ancestor):
        with contextlib.suppress(OSError):
            entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
            found.append(dict(entry.split("=", 1) for entry in entries if "=" in entry))
    return [each for each in found if "YONDER_IN_WORKER" in each]


def totals_in(process):
    """The counters that a client logs at its end under YONDER_LOG=info."""
    line = re.search(r"totals: (.*)", process.succeeds().err)[1]
    return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", line)}
