"""`yonder devices`, and where nodes come from."""

import json

import pytest

from sandbox import OCLGRIND, POCL_NAME, platforms_in


def nodes_in(result):
    return json.loads(result.out)["nodes"]


@pytest.mark.parametrize("step", [1, -1])
def test_devices_come_in_the_order_of_their_nodes(box, server, step):
    other = box.serve(env={"OCL_ICD_VENDORS": OCLGRIND})
    expected = [(server.address, POCL_NAME), (other.address, "Oclgrind")][::step]
    nodes = nodes_in(box.yonder("devices", "--json", "--on", ",".join(dict(expected))).succeeds())
    assert [(node["node"], device["platform"]) for node in nodes for device in node["devices"]] == expected


def test_the_list_and_its_json_agree(box, server):
    (node,) = nodes_in(box.yonder("devices", "--json", "--on", server.address).succeeds())
    (device,) = node["devices"]
    assert node["error"] is None and device["type"] == "CPU"
    assert device["compute_units"] > 0 and device["memory_bytes"] > 0
    heading, line = box.yonder("devices", "--on", server.address).succeeds().out.splitlines()
    assert heading == server.address and device["name"] in line


def test_a_missing_node_is_listed_with_the_reason(box, server, closed_port):
    nodes = f"{(missing := closed_port())},{server.address}"
    result = box.yonder("devices", "--json", "--on", nodes)
    absent, present = nodes_in(result)
    assert result.status == 1 and present["devices"]
    assert "connection refused" in absent["error"] and absent["devices"] == []
    assert f"{missing}: missing: connection refused" in box.yonder("devices", "--on", nodes).out


def test_a_missing_node_gets_one_warning_and_hides_no_other(box, server, closed_port):
    missing = closed_port()
    guest = box.guest(f"{missing},{server.address}", "compute").succeeds()
    assert f"warning: node {missing}" in guest.complaint()


def test_a_node_named_twice_counts_once(box, server):
    ((_, _, devices),) = platforms_in(box.guest(f"{server.address}, {server.address}", "platforms"))
    assert devices == 1


SOURCES = ["--on", "YONDER_NODES", "DCL_NODE_FILE", "dcl.nodes", "user's file", "default"]


@pytest.mark.parametrize("first", SOURCES)
def test_nodes_come_from_the_first_source_that_exists(box, closed_port, first):
    box.yonder("key").succeeds()
    named = {source: closed_port() for source in SOURCES[SOURCES.index(first) : -1]} | {"default": "local"}
    files = {
        "DCL_NODE_FILE": box.work / "named",
        "dcl.nodes": box.work / "dcl.nodes",
        "user's file": box.key.with_name("nodes"),
    }
    for source in files.keys() & named.keys():
        files[source].write_text(f"# a comment\n{named[source]}\n")
    env = {
        "YONDER_NODES": named.get("YONDER_NODES"),
        "DCL_NODE_FILE": "named" if "DCL_NODE_FILE" in named else None,
    }
    option = ["--on", named["--on"]] if "--on" in named else []
    nodes = nodes_in(box.yonder("devices", "--json", *option, env=env))
    assert [node["node"] for node in nodes] == [named[first]]


def test_a_missing_node_file_does_not_fall_back_to_this_machine(box):
    result = box.yonder("run", "echo", "ran", env={"DCL_NODE_FILE": "absent"})
    assert "absent" in result.complaint()
    assert (result.status, result.out) == (2, "")
