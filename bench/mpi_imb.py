"""Runs a few cases of Intel's MPI Benchmarks, and reads their tables."""

import tempfile
from pathlib import Path

from hosts import BenchError, Figures
from mpi_jobs import Column

LARGE = 1 << 20
# By the case, its mode, the bytes and the column.
RMA = {
    "Unidir_put NON-AGGREGATE 8 t[usec]": "`Unidir_put`, 8 bytes, each with a flush, µs",
    "Unidir_get NON-AGGREGATE 8 t[usec]": "`Unidir_get`, likewise, µs",
    "Truly_passive_put 8 t_pure[usec]": "`Truly_passive_put`, 8 bytes, while the target waits, µs",
    "Truly_passive_put 8 t_ovrl[usec]": "While it computes, µs",
    f"Truly_passive_put {LARGE} t_pure[usec]": "1 MiB on 1 Gbit/s, while it waits, µs",
    f"Truly_passive_put {LARGE} t_ovrl[usec]": "While it computes, µs",
}
NBC = {
    "Iallreduce 8 t_ovrl[usec]": "`Iallreduce` beside computing, 8 bytes, µs",
    f"Iallreduce {LARGE} t_ovrl[usec]": "1 MiB on 1 Gbit/s, µs",
    f"Iallreduce {LARGE} overlap[%]": "Its overlap, %",
    f"Ialltoall {LARGE} t_ovrl[usec]": "`Ialltoall` beside computing, 1 MiB on 1 Gbit/s, µs",
    f"Ialltoall {LARGE} overlap[%]": "Its overlap, %",
}
LABELS = RMA | NBC


def read_tables(lines: list[str]) -> Figures:
    figures: Figures = {}
    case: list[str] = []
    heads: list[str] = []
    for words in map(str.split, lines):
        if words[:2] == ["#", "Benchmarking"]:
            case = words[2:3]
        elif words[:2] == ["#", "MODE:"]:
            case = case[:1] + words[2:3]
        elif words[:1] == ["#bytes"]:
            heads = words
        elif words and words[0].isdigit() and len(words) == len(heads):
            for head, value in zip(heads, words, strict=True):
                figures[" ".join([*case, words[0], head])] = float(value)
    return figures


def run(column: Column, program: Path, wanted: list[str], size: int, repeats: int) -> Figures:
    cases = dict.fromkeys(figure.split()[0] for figure in wanted)
    with tempfile.NamedTemporaryFile("w") as sizes:
        print(size, file=sizes, flush=True)
        iterations = ["-iter_policy", "off", "-iter", f"{repeats},{repeats},{repeats}"]
        figures = read_tables(column.output(program, "-msglen", sizes.name, *iterations, *cases))
    if missing := set(wanted) - set(figures):
        raise BenchError(f"{program} has not printed {', '.join(sorted(missing))}")
    return {figure: figures[figure] for figure in wanted}


def measure(column: Column, folder: Path, size: int, repeats: int) -> Figures:
    figures: Figures = {}
    for name, labels in (("IMB-RMA", RMA), ("IMB-NBC", NBC)):
        wanted = [figure for figure in labels if f" {size} " in figure]
        figures |= run(column, folder / column.family / name, wanted, size, repeats)
    return figures
