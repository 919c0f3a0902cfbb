"""The programs of tests/opencl, through each kind of server."""

import os
from dataclasses import dataclass, field, replace

import pytest

from sandbox import OCLGRIND, OPENCL_PROGRAMS, POCL, SANITIZED, SOURCE, totals_in

PROGRAMS = sorted(path.stem for path in (SOURCE / "tests/opencl").glob("test_*.c"))
PROGRAMS.remove("test_usm")  # these drivers lack it; test_pointers.py runs it
SHORTCUTS = ["batch", "spin", "inline", "map", "direct", "ahead", "behind", "push", "remember"]
LAYER = {"OPENCL_LAYERS": OPENCL_PROGRAMS / "libdiscrete_memory.so"}
SHM = {"YONDER_TRANSPORT": "shm"}
FAR = {"YONDER_DISABLE": "near"}
NO_SHORTCUTS = {"YONDER_DISABLE": ",".join(SHORTCUTS)}

# Far nodes get these twice, since a second run uses what the first has remembered.
ABOUT_REMEMBERING = ["test_devices", "test_errors", "test_images", "test_kernels", "test_programs"]

# Only for faults of the driver itself, by a part of its library's name.
LEFT_OUT = {
    "libpocl": {
        "a_struct_of_the_wrong_size_is_refused": "checks no struct sizes",
        "an_unknown_addressing_mode_is_refused": "takes any",
        "an_image_beyond_the_limits_has_an_invalid_size": "gives CL_INVALID_OPERATION",
    },
    "liboclgrind": {
        "unknown_build_options_are_refused": "gives CL_BUILD_PROGRAM_FAILURE",
        "a_failed_link_says_so": "exits the process",
        "a_buffer_beyond_the_largest_is_refused": "takes it",
        "an_image_beyond_the_limits_has_an_invalid_size": "takes it",
        "a_misaligned_part_is_refused": "takes it",
        "an_unknown_queue_flag_is_refused": "takes it",
    },
}


@dataclass
class Setup:
    driver: str | None = POCL
    server_env: dict = field(default_factory=dict)
    client_env: dict = field(default_factory=dict)
    options: tuple = ()
    private: bool = False

    def run(self, box, program, *arguments):
        if not self.driver:
            pytest.skip("YONDER_TEST_DRIVER names no driver")
        server_env = {"OCL_ICD_VENDORS": self.driver} | self.server_env
        node = "local" if self.private else box.serve(*self.options, env=server_env).address
        env = {"YONDER_LOG": "info"} | self.client_env
        if self.private:
            env |= {"OCL_ICD_VENDORS": self.driver}
        for _ in range(2 if self.client_env == FAR and program in ABOUT_REMEMBERING else 1):
            run = box.run_on(node, OPENCL_PROGRAMS / program, *arguments, env=env).succeeds(patience=600)
        return run

    def exclusions(self):
        tables = (tests for library, tests in LEFT_OUT.items() if library in (self.driver or ""))
        return [f"-{name}" for tests in tables for name in tests]


# CMakeLists.txt makes a CTest test of each.
SETUPS = {
    "on_pocl": Setup(),
    "on_oclgrind": Setup(OCLGRIND),
    "on_discrete": Setup(server_env=LAYER | SHM, client_env=SHM),
    "on_unified_copies": Setup(server_env=LAYER | {"DISCRETE_MEMORY_KEEP_UNIFIED": 1}),
    "on_private": Setup(private=True, client_env=SHM),
    "on_fabric": Setup(
        server_env={"YONDER_TRANSPORT": "fabric"},
        client_env={"YONDER_TRANSPORT": "fabric", "YONDER_PLAIN_DATA": 1},
        options=("--allow-plain-data",),
    ),
    "on_plain_data": Setup(client_env={"YONDER_PLAIN_DATA": 1}, options=("--allow-plain-data",)),
    "on_no_shortcuts": Setup(server_env=NO_SHORTCUTS, client_env=NO_SHORTCUTS),
    "on_long_links": Setup(server_env=FAR, client_env=FAR),
    "on_further_driver": Setup(os.environ.get("YONDER_TEST_DRIVER")),
}

# Compiling takes most of the time, and these set-ups change only how buffers move.
ABOUT_COMPILING = ["test_includes", "test_programs"]
ABOUT_DATA = ["on_discrete", "on_unified_copies", "on_plain_data", "on_fabric", "on_no_shortcuts"]
CASES = [
    (setup, program)
    for setup in SETUPS
    for program in PROGRAMS
    if not (setup in ABOUT_DATA and program in ABOUT_COMPILING)
]
CASES.remove(("on_discrete", "test_host_memory"))  # the layer's device is a CPU only by name
CASES.remove(("on_long_links", "test_includes"))
if SANITIZED:
    CASES.remove(("on_long_links", "test_programs"))
else:
    CASES.remove(("on_pocl", "test_includes"))  # test_includes.py runs it, and hides the files too


@pytest.mark.parametrize(("setup", "program"), CASES)
def test_program(box, setup, program):
    chosen = SETUPS[setup]
    if chosen.private and program == "test_includes":
        chosen = replace(chosen, driver=OCLGRIND)  # PoCL can cache none of its builds, and is 20 times slower
    assert totals_in(chosen.run(box, program, *chosen.exclusions()))["bytes_sent"] > 0


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("setup", SETUPS)
def test_random_program(box, setup, seed):
    assert totals_in(SETUPS[setup].run(box, "random_program", seed, 300))["kernels"] > 0


@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_each_shortcut_off_gives_the_native_digest_on_no_shortcuts(box, shortcut):
    off = {"YONDER_DISABLE": shortcut}
    native = box.start(OPENCL_PROGRAMS / "random_program", 3, 200).succeeds()
    assert Setup(server_env=off, client_env=off).run(box, "random_program", 3, 200).out == native.out


@pytest.mark.parametrize("setup", ["on_discrete", "on_unified_copies"])
def test_the_layer_catches_misused_maps(box, setup):
    # What it leaks is the driver's: no part of Yonder is in this process.
    env = SETUPS[setup].server_env | {"ASAN_OPTIONS": "detect_leaks=0"}
    assert box.start(OPENCL_PROGRAMS / "discrete_memory_check", env=env).wait().status == 0


def test_the_layer_is_in_the_worker_on_discrete(box):
    assert "SKIPPED" not in SETUPS["on_discrete"].run(box, "discrete_memory_check", "*no_unified_memory").out


def test_a_built_in_kernel_runs_on_pocl(box):
    setup = Setup(server_env={"OPENCL_LAYERS": OPENCL_PROGRAMS / "libbuilt_in_kernel.so"})
    assert totals_in(setup.run(box, "test_programs", "a_built_in_kernel_runs"))["kernels"] == 1


def test_a_program_without_kernels_builds_though_the_driver_makes_none_on_pocl(box):
    picky = {"OPENCL_LAYERS": OPENCL_PROGRAMS / "libgpu_habits.so", "GPU_HABITS": "picky"}
    Setup(server_env=picky).run(box, "test_programs", "a_program_without_kernels_builds")


@pytest.mark.parametrize("program", ["test_images", "test_kernels"])
def test_a_binary_works_without_argument_info_or_a_store_on_pocl(box, program):
    bare = {"OPENCL_LAYERS": OPENCL_PROGRAMS / "libgpu_habits.so", "GPU_HABITS": "bare"}
    Setup(server_env=bare, client_env={"XDG_CACHE_HOME": "/dev/null"}).run(box, program, "*_a_binary")
