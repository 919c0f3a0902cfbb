"""`yonder top`, watching real servers and clients."""

import json
import os
import pty
import signal
import termios
import time

from processes import wait_until
from sandbox import YONDER

MIB = 1 << 20


def sample(box, server):
    (line,) = box.yonder("top", "--once", "--json", "--on", server.address).succeeds().out.splitlines()
    return json.loads(line)["nodes"][0]


def await_sample(top, condition):
    """The nodes of the first sample from now on that meets the condition."""
    seen = top.out.count("\n")

    def matching():
        assert top.status is None
        samples = (json.loads(line)["nodes"] for line in top.out.split("\n")[seen:-1])
        return next((nodes for nodes in samples if condition(*nodes)), None)

    return wait_until(matching, "a sample")


def test_it_does_not_show_itself(box, server):
    node = sample(box, server)
    (device,) = node["devices"]
    assert (node["error"], node["clients"], node["bytes_out_per_second"]) == (None, [], 0)
    assert device["used_bytes"] == 0 < device["memory_bytes"]


def test_memory_is_counted_until_it_is_released_or_its_client_dies(box, server):
    start = int(time.time())
    guests = [box.guest(server.address, "hold_memory").await_output("ready") for _ in range(2)]
    node = sample(box, server)
    assert [client["used_bytes"] for client in node["clients"]] == [7 * MIB, 7 * MIB]
    assert node["devices"][0]["used_bytes"] == 14 * MIB
    assert sorted(client["worker"] for client in node["clients"]) == sorted(server.serving_workers()[:2])
    for client in node["clients"]:
        assert client["from"].startswith("127.0.0.1:") and start - 1 <= client["since"] <= time.time()
    assert "14.0 MiB of" in box.yonder("top", "--once", "--on", server.address).succeeds().out

    top = box.start(YONDER, "top", "--json", "--on", server.address)
    guests[0].tell()
    guests[1].signal(signal.SIGKILL)
    await_sample(top, lambda node: [client["used_bytes"] for client in node["clients"]] == [0])


def test_rates_follow_a_busy_client(box, server):
    top = box.start(YONDER, "top", "--json", "--on", server.address)
    guest = box.guest(server.address, "stay_busy").await_output("ready")
    rates = ["commands_per_second", "bytes_in_per_second", "bytes_out_per_second"]
    (node,) = await_sample(top, lambda node: any(all(each[r] for r in rates) for each in node["clients"]))
    (client,) = node["clients"]
    assert all(node[rate] > 0 for rate in rates)
    assert client["bytes_in"] > client["bytes_out"] > 0 and client["commands"] > 0
    guest.end()
    await_sample(top, lambda node: not node["clients"] and not any(node[rate] for rate in rates))
    top.signal(signal.SIGINT)
    top.succeeds()


def test_it_needs_the_key(box, server):
    box.yonder("key", "--key", "other").succeeds()
    result = box.yonder("top", "--once", "--on", server.address, env={"YONDER_KEY": "other"})
    assert result.status == 1 and f"{server.address}: missing: the server's key differs" in result.out
    assert "in use" not in result.out


def test_a_node_is_lost_and_comes_back_while_another_is_missing(box, server, closed_port):
    top = box.start(YONDER, "top", "--json", "--on", f"{closed_port()},{server.address}")
    await_sample(top, lambda missing, node: "refused" in missing["error"] and node["devices"])
    server.process.end()
    await_sample(top, lambda _, node: node["error"])
    box.serve(listen=server.address)
    await_sample(top, lambda _, node: node["error"] is None and node["devices"])


def test_a_terminal_is_redrawn_within_its_height(box, server):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (3, 80))
    top = box.start(YONDER, "top", "--on", server.address, stdout=terminal)
    os.close(terminal)
    shown = b""
    while shown.count(b"\033[H") < 2:
        shown += os.read(screen, 4096)
    top.signal(signal.SIGINT)
    top.succeeds()
    os.close(screen)
    frame = shown.split(b"\033[H")[1].decode()
    heading, node, last = frame.splitlines()
    assert "COMMANDS/S" in heading and node.startswith(server.address) and "more than fits" in last
