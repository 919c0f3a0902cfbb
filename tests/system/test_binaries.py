"""Program binaries that users have stored keep loading, also in caches that native runs share."""

import hashlib
import struct
import sys

import pytest

from sandbox import HERE, OCLGRIND, POCL, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load a library that has a sanitizer")

PROGRAM = [sys.executable, HERE / "guest/binaries.py"]


def natively(box, driver, action):
    return box.start(*PROGRAM, action, "stored", env={"OCL_ICD_VENDORS": driver}).succeeds().out


def through_yonder(box, driver, action):
    return box.run_on("local", *PROGRAM, action, "stored", env={"OCL_ICD_VENDORS": driver}).succeeds().out


@pytest.mark.parametrize(
    ("driver", "saving", "loading"),
    [
        (POCL, natively, through_yonder),
        (OCLGRIND, natively, through_yonder),
        (POCL, through_yonder, natively),
    ],
)
def test_a_binary_is_shared_with_native_runs(box, driver, saving, loading):
    saving(box, driver, "save")
    assert loading(box, driver, "load") == "42\n"


def record(tag, fields):
    return struct.pack("<II", tag, len(fields)) + fields


def text(value):
    return struct.pack("<I", len(value) + 1) + value + b"\0"


def test_the_first_format_of_the_seal_loads(box):
    natively(box, POCL, "save")
    native = (box.work / "stored").read_bytes()
    signature = record(0x40D, text(b"answer") + text(b"") + struct.pack("<I", 2))
    for kind, address, type_name in (1, 0x119B, b"ulong*"), (0, 0x119E, b"ulong"):
        numbers = struct.pack("<IIIiIIQ", kind, 0, 0, 0, address, 0x11A3, 0)
        signature += record(0x40E, numbers + text(type_name) + text(b"name"))
    sealed = native + b"\xffYONDER1" + signature + struct.pack("<Q", len(native))
    (box.work / "stored").write_bytes(sealed + hashlib.sha256(sealed).digest())
    assert through_yonder(box, POCL, "load") == "42\n"
