"""Usage: generate_wrappers.py MPICC FOLDER

Reads an MPI's own header, and writes FOLDER/calls.h and FOLDER/wrappers.c: a table with a slot for each
function, and a wrapper under both of its names. Fortran's bindings call the PMPI_ ones.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HEADERS = "#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n"
DECLARATION = re.compile(r"\b(\w+)\s+P(MPIX?_\w+)\s*\(([^()]*)\)")
# These touch no state that progress touches. Some live in the Fortran library, and one is variadic.
UNWRAPPED = re.compile(r"MPI_(Wtime|Wtick|Pcontrol|Get_library_version|Aint_\w+|Status_(c|f|f08)2\w+)")

SEND = "wake_for_message(a5, a3, a1, a2)"
EXCHANGE = "wake_for_message(a10, a3, a1, a2); wake_for_message(a10, a8, a6, a7)"
COLLECTIVES = (
    "barrier|bcast|gatherv?|scatterv?|allgatherv?|alltoall[vw]?|reduce|allreduce|reduce_scatter(_block)?"
    "|scan|exscan|neighbor_\\w+"
)
# Whom a call needs awake. Parameters are a0, a1 and so on; {comm} and {win} stand for the one of that type.
WAKE_BEFORE = {
    "Send|Rsend|Recv": SEND,
    "Ssend": "wake_peer(a5, a3)",
    "Sendrecv": EXCHANGE,
    "Sendrecv_replace": "wake_for_message(a7, a3, a1, a2); wake_for_message(a7, a5, a1, a2)",
    "Win_lock": "wake_target({win}, a1)",
    "Win_(unlock|flush|flush_local)": "wake_target({win}, a0)",
    "Win_(flush_all|flush_local_all|complete)": "wake_recent_targets({win})",
    "Win_(lock_all|unlock_all)": "wake_recent_targets({win}); wake_likely_targets({win})",
}
WAKE_AFTER = {
    "Isend|Irsend|Ibsend|Bsend|Irecv": f"{SEND}; wake_self_for_message(a1, a2)",
    "Issend": "wake_peer(a5, a3)",
    "Isendrecv": f"{EXCHANGE}; wake_self()",
    "Isendrecv_replace|Imrecv|Start|Startall|Pready\\w*": "wake_self()",
    f"I({COLLECTIVES})|Comm_idup\\w*": "wake_members({comm})",
    "R?(put|get|accumulate)|Put|Get|Accumulate|Fetch_and_op": "wake_target({win}, a3)",
    "Compare_and_swap": "wake_target({win}, a4)",
    "Rget_accumulate|Get_accumulate": "wake_target({win}, a6)",
}


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    dimensions: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}{self.dimensions}"


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    parameters: list[Parameter]

    @property
    def slot(self) -> str:
        return self.name.removeprefix("MPI_")

    @property
    def signature(self) -> str:
        return ", ".join(map(str, self.parameters)) or "void"

    def names_of(self, type_name: str) -> list[str]:
        return [each.name for each in self.parameters if each.type == type_name and not each.dimensions]


def parse_parameter(text: str, index: int) -> Parameter:
    head, bracket, dimensions = text.partition("[")
    words = re.findall(r"\w+|\*", head)
    is_named = words[-1] != "*" and len([word for word in words if word != "const"]) > 1
    return Parameter(" ".join(words[:-1] if is_named else words), f"a{index}", bracket + dimensions.strip())


def functions_of(mpicc: str) -> list[Function]:
    command = [mpicc, "-E", "-P", "-x", "c", "-"]
    source = subprocess.run(command, input=HEADERS, stdout=subprocess.PIPE, text=True, check=True).stdout
    found = {}
    for result, name, text in DECLARATION.findall(source):
        texts = [] if text.strip() in ("", "void") else text.split(",")
        if not UNWRAPPED.fullmatch(name):
            found[name] = Function(result, name, [parse_parameter(each, i) for i, each in enumerate(texts)])
    return list(found.values())


def wake_lines(function: Function, rules: dict[str, str], condition: str) -> list[str]:
    for pattern, calls in rules.items():
        if re.fullmatch(f"({pattern})(_c)?", function.slot):
            comms, windows = function.names_of("MPI_Comm"), function.names_of("MPI_Win")
            return [f"if ({condition}) {{ {calls.format(comm=''.join(comms), win=''.join(windows))}; }}"]
    return []


def wrapper(function: Function) -> str:
    comms = [] if function.name.endswith(("_c2f", "_toint")) else function.names_of("MPI_Comm")
    deferred_ops = function.names_of("MPI_Op") if function.names_of("MPI_Request *") else []
    arguments = ", ".join(parameter.name for parameter in function.parameters)
    body = [
        "IN_TURN;",
        *(f"{comm} = comm_behind({comm});" for comm in comms),
        *(f"progress_note_deferred_op({op});" for op in deferred_ops),
        *wake_lines(function, WAKE_BEFORE, "wake_is_on"),
        f"{function.result} result = hooks.{function.slot}({arguments});",
        *wake_lines(function, WAKE_AFTER, "wake_is_on && result == MPI_SUCCESS"),
        "return result;",
    ]
    own, profiled = (f"{function.result} ({p}{function.name})({function.signature})" for p in ("", "P"))
    lines = "".join(f"    {line}\n" for line in body)
    return f'{profiled}\n{{\n{lines}}}\n{own} __attribute__((alias("P{function.name}")));\n'


def main() -> None:
    mpicc, folder = sys.argv[1], Path(sys.argv[2])
    functions = functions_of(mpicc)
    slots = "".join(f"    {each.result} (*{each.slot})({each.signature});\n" for each in functions)
    names = "".join(f'    "P{each.name}",\n' for each in functions)
    # MPI_VERSION does not tell: Open MPI 5 says 3, and has much of MPI 4.
    features = "".join(f"#define HAS_{each.name}\n" for each in functions)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "calls.h").write_text(f"#pragma once\n{HEADERS}{features}struct mpi_calls {{\n{slots}}};\n")
    (folder / "wrappers.c").write_text(
        '#include "mpi/progress.h"\n#include "mpi/turn.h"\n#include "mpi/wake.h"\n'
        f"const char *const call_names[] = {{\n{names}}};\n" + "".join(map(wrapper, functions))
    )


if __name__ == "__main__":
    main()
