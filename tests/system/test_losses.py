"""A failure takes back only what it has touched."""

import pytest

from director import Director, layer
from many_nodes import RELAYED, scenario

WAYS = pytest.mark.parametrize("way", [{}, RELAYED], ids=["direct", "relayed"])


@WAYS
@pytest.mark.parametrize("name", ["refused_commands", "refused_writes", "commands_that_fail_after_running"])
def test_what_a_driver_refuses_leaves_the_other_nodes_copy(box, name, way):
    Director(box, [{}, layer("refusing_driver")]).play(name, env=way)


@WAYS
@pytest.mark.parametrize("name", ["no_room_for_any_command", "work_behind_a_refusal"])
def test_what_a_full_node_refuses_leaves_the_other_nodes_copy(box, server, name, way):
    scenario(box, [server, box.serve("--max-memory", "1K")], name, env=way).succeeds()


@WAYS
@pytest.mark.parametrize(
    "name",
    ["source_of_buffer_dies", "source_of_image_dies", "source_of_volume_dies", "source_dies_under_kernels"],
)
def test_a_move_whose_source_dies_is_taken_from_another_copy(box, closing, name, way):
    Director(box, [{}] * 3).add_relays(closing, holds=[None, "down"]).play(name, env=way)


@WAYS
def test_a_copy_counts_though_one_of_its_readers_has_failed(box, closing, way):
    director = Director(box, [{}] * 3).add_relays(closing, holds=[None, "down"])
    director.play("source_dies_after_a_reader_has_failed", env=way)


@pytest.mark.parametrize("name", ["node_dies_under_a_write", "only_copy_dies"])
def test_a_range_is_lost_only_with_its_last_write(box, name):
    Director(box, [{}] * 2).play(name)


@pytest.mark.parametrize("name", ["calls_after_a_loss", "calls_during_a_loss", "build_without_any_node"])
def test_a_context_goes_on_with_the_nodes_that_are_left(box, name):
    Director(box, [{}] * 2).play(name)
