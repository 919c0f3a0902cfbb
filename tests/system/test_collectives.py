"""cl_wwu_collective.h."""

import pytest

from many_nodes import MIB, RELAYED, bytes_through, counted_nodes, scenario, serve_many
from sandbox import totals_in

SPREADS = ["with_offsets", "in_queue_order", "after_wait_list", "after_failed_event", "errors"]
REDUCTIONS = [
    "one_to_five_sources",
    "into_a_source",
    "with_a_global_offset",
    "in_order",
    "after_failed_event",
    "errors",
]


@pytest.mark.parametrize("name", SPREADS)
@pytest.mark.parametrize("call", [0, 1], ids=["broadcast", "write"])
def test_from_one_to_many(box, call, name):
    assert scenario(box, serve_many(box), f"spread_{name}", call).wait().status == 0


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reduce(box, name):
    assert scenario(box, serve_many(box), f"reduce_{name}").wait().status == 0


@pytest.mark.parametrize("name", ["spread_with_offsets", "reduce_one_to_five_sources"])
def test_collectives_work_through_the_client_too(box, name):
    assert scenario(box, serve_many(box), name, env=RELAYED).wait().status == 0


def test_a_broadcast_leaves_each_node_once(box, closing):
    nodes = counted_nodes(box, closing, 4)
    totals = totals_in(scenario(box, nodes, "large_broadcast", 4))
    assert totals["bytes_sent"] + totals["bytes_received"] < MIB
    assert sorted(bytes_through(node) // MIB for node in nodes) == [0, 4, 4, 4]


def test_a_write_to_many_leaves_the_client_once(box):
    assert totals_in(scenario(box, serve_many(box), "large_write_to_many", 4))["bytes_sent"] // MIB == 4


def test_a_reduction_combines_on_the_nodes(box, closing):
    nodes = counted_nodes(box, closing)
    totals = totals_in(scenario(box, nodes, "large_reduction", 2))
    assert totals["bytes_sent"] + totals["bytes_received"] < MIB
    assert bytes_through(*nodes) // MIB <= 3 * 2  # two operands, and the result
