"""What can happen to a program's server while it computes."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from system.processes import Process, descendants_of

from .results import Values
from .server import Server, serve
from .side import NotPassedError, Side, require
from .suite import Test

KILLS = 3


@dataclass
class Stage:
    """Servers of one test's own, with the key of the suite's."""

    side: Side
    model: Server
    busy_commands: int  # after that many, the program is in the midst of its work
    servers: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    def serve(self, listen: str = "127.0.0.1:0") -> Server:
        model, log = self.model, self.side.log.with_suffix(".servers.log")
        return self.servers.enter_context(serve(model.yonder, model.hidden, log, listen, model.key))

    def yonder(self, *words: str) -> str:
        env = os.environ | {"YONDER_KEY": str(self.model.key)}
        command = [str(self.model.yonder), *words]
        try:
            ended = subprocess.run(
                command, env=env, capture_output=True, text=True, timeout=self.side.timeout
            )
        except subprocess.TimeoutExpired:
            raise NotPassedError("timeout", f"yonder {words[0]}") from None
        require(ended.returncode == 0, f"yonder {words[0]}: {ended.stderr.strip()}")
        return ended.stdout

    def commands_of(self, server: Server) -> int:
        node = json.loads(self.yonder("top", "--once", "--json", "--on", server.address))["nodes"][0]
        return sum(client["commands"] for client in node["clients"])

    def wait(self, program: Process, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + self.side.timeout
        while not condition():
            require(program.status is None, f"the program ended before {what}")
            require(time.monotonic() < deadline, f"gave up waiting for {what}")
            time.sleep(0.05)

    def await_work(self, program: Process, server: Server) -> None:
        goal = self.commands_of(server) + self.busy_commands
        self.wait(program, lambda: self.commands_of(server) >= goal, f"its work on {server.address}")

    def await_word(self, program: Process, text: str, count: int = 1) -> None:
        self.wait(program, lambda: program.err.count(text) >= count, f"Yonder said '{text}'")


def kill(server: Server) -> None:
    for pid in (server.process.pid, *descendants_of(server.process.pid)):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    server.process.wait()


def drain(stage: Stage) -> Side:
    home, spare = stage.serve(), stage.serve()

    def meanwhile(program: Process) -> None:
        stage.await_work(program, home)
        stage.yonder("drain", home.address)
        kill(home)
        stage.await_word(program, f"has moved to {spare.address}")
        stage.await_work(program, spare)

    return replace(stage.side, server=home, options=("--spare", spare.address), meanwhile=meanwhile)


def restart(stage: Stage) -> Side:
    home = stage.serve()

    def meanwhile(program: Process) -> None:
        stage.await_work(program, home)
        stage.yonder("drain", home.address)
        stage.await_word(program, "is parked")
        kill(home)
        successor = stage.serve(home.address)
        stage.await_word(program, "goes on")
        stage.await_work(program, successor)

    return replace(stage.side, server=home, meanwhile=meanwhile)


def kills(stage: Stage) -> Side:
    """The program goes to and fro between two nodes, each of which comes back empty."""
    nodes = [stage.serve(), stage.serve()]

    def meanwhile(program: Process) -> None:
        for turn in range(KILLS):
            victim = nodes[turn % 2]
            stage.await_work(program, victim)
            kill(victim)
            stage.await_word(program, "goes on", turn + 1)
            nodes[turn % 2] = stage.serve(victim.address)
        stage.await_work(program, nodes[KILLS % 2])

    options = ("--recover", "--spare", nodes[1].address)
    return replace(stage.side, server=nodes[0], options=options, meanwhile=meanwhile)


def repeating(side: Side) -> tuple[Side, dict[str, str]]:
    """For a guest that repeats its work in one context while the file in $REPEAT_WHILE is there."""
    flag, upheaval = side.work / "repeat", side.meanwhile

    def meanwhile(program: Process) -> None:
        try:
            if upheaval:
                upheaval(program)
        finally:
            flag.unlink()

    flag.touch()
    return replace(side, meanwhile=meanwhile), {"REPEAT_WHILE": str(flag)}


def two_nodes(stage: Stage) -> Side:
    """No upheaval, but a second server."""
    both = replace(stage.model, address=f"{stage.model.address},{stage.serve().address}")
    return replace(stage.side, server=both)


def endure(upheaval: Callable[[Stage], Side], busy_commands: int, test: Test, side: Side) -> Values:
    """Run a test through an upheaval, or natively in peace."""
    if not side.server:
        return test(side)
    stage = Stage(side, side.server, busy_commands)
    with stage.servers:
        return test(upheaval(stage))
