"""binaries.py save|load FILE: stores a program's binary, or runs the stored one and prints its result."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = "kernel void answer(global ulong *out, ulong given) { *out = 2 * given; }"

action, path = sys.argv[1], Path(sys.argv[2])
device = cl.get_platforms()[0].get_devices()[0]
context = cl.Context([device])
if action == "save":
    path.write_bytes(cl.Program(context, SOURCE).build(cache_dir=False).binaries[0])
else:
    queue, result = cl.CommandQueue(context), np.zeros(1, np.uint64)
    out = cl.Buffer(context, cl.mem_flags.READ_WRITE, result.nbytes)
    cl.Program(context, [device], [path.read_bytes()]).build().answer(queue, (1,), None, out, np.uint64(21))
    cl.enqueue_copy(queue, result, out)
    print(result[0])
