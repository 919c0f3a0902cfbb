"""Nodes that come back, or come late, serve a running program."""

import pytest

from director import Director, layer
from many_nodes import CLUSTER_GUEST, RELAY_NOTICE, RELAYED
from sandbox import DISCRETE

PRETENDING = layer("pretending_driver")


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("back_after_restart", 1),
        ("back_after_crash", 1),
        ("available_again", 2),
        ("context_of_type_without_the_lost", 2),
        ("back_with_fewer_devices", 1),
        ("back_with_another_device", 1),
        ("back_with_another_driver", 1),
    ],
)
def test_a_node_that_is_back_serves_new_contexts(box, name, count):
    Director(box, [{}] * count).play(name)


def test_a_private_server_outlives_its_worker(box):
    Director(box, []).direct(
        box.run_on("local", CLUSTER_GUEST, "back_after_crash", env={"YONDER_LOG": "info"})
    )


@pytest.mark.parametrize(
    ("name", "others"), [("down_at_first", 0), ("down_at_first", 1), ("wrong_key_at_first", 1)]
)
def test_a_node_that_was_missing_joins_in_its_place_after_one_warning(box, name, others):
    assert Director(box, [{}] * (1 + others)).play(name, others).err.count("warning") == 1


@pytest.mark.parametrize("way", [{}, RELAYED], ids=["direct", "relayed"])
def test_data_moves_again_in_an_old_context(box, way):
    guest = Director(box, [{}] * 2).play("only_surviving_data_comes_back", env=way)
    assert (RELAY_NOTICE in guest.err) == (way == RELAYED)


@pytest.mark.parametrize(
    "name",
    [
        "objects_come_back",
        "held_commands_do_not_come_back",
        "programs_catch_up",
        "binaries_catch_up",
    ],
)
def test_an_old_context_is_made_again_from_recipes(box, name):
    Director(box, [PRETENDING] * 2).play(name)


def test_programs_are_made_again_from_recipes(box):
    # PoCL fails a link if another process replaces the same file of its cache at that moment.
    apart = {"POCL_CACHE_DIR": f"{box.env['POCL_CACHE_DIR']}/second-node"}
    Director(box, [PRETENDING, PRETENDING | apart]).play("programs_come_back")


def test_sub_devices_are_made_again(box):
    Director(box, [{"POCL_MAX_PTHREAD_COUNT": 2}]).play("sub_devices_come_back")


@pytest.mark.parametrize("name", ["svm_stays_lost", "pipe_stays_lost"])
def test_a_context_with_state_that_no_recipe_has_stays_failed(box, name):
    Director(box, [DISCRETE if "svm" in name else PRETENDING]).play(name)
