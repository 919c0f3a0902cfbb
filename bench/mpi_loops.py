"""Times the loops of mpi_loops.c. A loss of a few per cent is less than what differs between runs,
so all columns' jobs stay alive, and take turns of about a tenth of a second."""

import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hosts import BenchError, Figures
from mpi_jobs import Column, figures_in
from rounds import Samples, add_round, in_turns

LOOPS = ["ping-pong", "allreduce", "put"]
TURNS = 5


@contextmanager
def waiting_job(column: Column, operations: int) -> Iterator[Callable[[str], Figures]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pipes = []
        for rank in "01":
            os.mkfifo(folder / rank)
            # Also for reading, since opening would else wait for a rank that may never start.
            pipes.append(stack.enter_context((folder / rank).open("r+b", buffering=0)))
        process = stack.enter_context(column.job(column.program("loops"), folder, operations))

        def order(word: str) -> None:
            for pipe in pipes:
                pipe.write(f"{word}\n".encode())

        def run(loop: str) -> Figures:
            order(loop)
            line = process.stdout.readline() if process.stdout else ""
            if not line:
                raise BenchError(f"the loop {loop} has ended early")
            return figures_in([line])

        for loop in LOOPS:
            run(loop)
        yield run
        order("end")


def measure(columns: list[Column], operations: int) -> dict[Column, Figures]:
    samples: dict[Column, Samples] = {column: {} for column in columns}
    with ExitStack() as stack:
        jobs = {column: stack.enter_context(waiting_job(column, operations)) for column in columns}
        for loop in LOOPS:
            for column in in_turns(columns, TURNS):
                add_round(samples[column], jobs[column](loop))
    return {column: {loop: statistics.median(samples[column][loop]) for loop in LOOPS} for column in columns}
