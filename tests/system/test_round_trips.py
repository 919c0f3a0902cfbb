"""Calls that must cost no round trip, however often a program makes them."""

import pytest

from sandbox import totals_in

# A wait counts only if its answer has not come yet, which can differ between two runs.
WAITS_IN_ANY_RUN = 2


def totals(box, server, scenario, repeats):
    return totals_in(box.guest(server.address, scenario, repeats, env={"YONDER_LOG": "info"}))


@pytest.mark.parametrize("scenario", ["buffers", "queries", "idle_finishes", "stamps", "launches"])
def test_round_trips_do_not_grow(box, server, scenario):
    once, often = (totals(box, server, scenario, repeats)["round_trips"] for repeats in (1, 1000))
    assert often <= once + WAITS_IN_ANY_RUN


def test_the_totals_count_what_happens(box, server):
    assert totals(box, server, "launches", 1000)["kernels"] == 1000
    reads = totals(box, server, "blocking_reads", 100)
    assert 50 <= reads["round_trips"] <= 110
    assert reads["commands"] >= 200 and reads["bytes_sent"] > 0 and reads["bytes_received"] > 0
