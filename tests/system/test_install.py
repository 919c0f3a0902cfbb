"""The installed tree."""

import pytest

from sandbox import GUEST, ICD


@pytest.fixture
def moved(box, installed):
    return installed.rename(box.folder / "another place")


def test_a_moved_tree_runs_a_private_server(box, moved):
    program = box.start(
        moved / "bin/yonder", "run", "sh", "-c", 'echo "$OCL_ICD_VENDORS"; "$0" compute', GUEST
    )
    assert program.succeeds().out.startswith(f"{moved}/lib/")


def test_a_moved_tree_serves(box, moved):
    server = box.serve(yonder=moved / "bin/yonder")
    assert box.start(moved / "bin/yonder", "run", "--on", server.address, GUEST, "compute").wait().status == 0


@pytest.mark.parametrize(
    ("part", "command"),
    [("lib/libyonder-icd.so", "run true"), ("libexec/yonder/yonder-worker", "serve --listen 127.0.0.1:0")],
)
def test_a_missing_part_is_named(box, installed, part, command):
    (installed / part).unlink()
    result = box.start(installed / "bin/yonder", *command.split())
    assert part in result.complaint() and "install Yonder again" in result.complaint()
    assert result.status == 1


def test_the_icd_exports_only_its_interface(box):
    table = box.start("nm", "--dynamic", "--defined-only", ICD).succeeds().out
    exported = {line.split()[-1] for line in table.splitlines()}
    assert exported == {"clIcdGetPlatformIDsKHR", "clGetExtensionFunctionAddress", "clGetPlatformInfo"}
