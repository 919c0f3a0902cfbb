"""What a program and a loader are promised; the checks are in guest/capabilities.c and guest/loader.c."""

import pytest

from sandbox import BUILD

BOASTFUL = {"OPENCL_LAYERS": BUILD / "tests/system/libboastful_driver.so"}


@pytest.mark.parametrize("scenario", ["extensions", "later_version", "vendor_queries", "masked"])
def test_a_device_shows_just_what_is_forwarded(box, scenario):
    assert box.guest(box.serve(env=BOASTFUL).address, scenario).wait().out == "ok\n"


def test_every_object_carries_the_loaders_dispatch_data(box, server):
    assert box.guest(server.address, "dispatch_data").wait().out == "ok\n"


def test_the_dispatch_table_is_full(box, server):
    assert box.guest(server.address, "full_table").wait().out == "ok\n"
