"""Usage: gemm.py COUNT. Adds up COUNT matrix products with CLBlast, and waits for each."""
# mypy: disable-error-code="import"

import ctypes
import json
import sys

import numpy as np
import pyopencl as cl

ORDER = 1024
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def add_product(queue: cl.CommandQueue, a: cl.Buffer, b: cl.Buffer, total: cl.Buffer) -> None:
    def matrix(buffer: cl.Buffer) -> tuple[object, ...]:
        return ctypes.c_void_p(buffer.int_ptr), ctypes.c_size_t(0), ctypes.c_size_t(ORDER)

    shape = ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, *[ctypes.c_size_t(ORDER)] * 3
    one, handle = ctypes.c_float(1), ctypes.byref(ctypes.c_void_p(queue.int_ptr))
    sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
    if status := sgemm(*shape, one, *matrix(a), *matrix(b), one, *matrix(total), handle, None):
        sys.exit(f"CLBlastSgemm failed with status {status}")
    queue.finish()


def main() -> None:
    count = int(sys.argv[1])
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    a, b = np.random.default_rng(1).random((2, ORDER, ORDER), np.float32)
    total = np.zeros_like(a)
    buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, a.nbytes) for _ in range(3)]
    for buffer, matrix in zip(buffers, (a, b, total), strict=True):
        cl.enqueue_copy(queue, buffer, matrix)
    for _ in range(count):
        add_product(queue, *buffers)
    cl.enqueue_copy(queue, total, buffers[-1])
    row_sums = total.sum(axis=1)
    np.testing.assert_allclose(row_sums, count * a @ b.sum(axis=1), rtol=1e-3)
    print(json.dumps(row_sums.tolist()))


if __name__ == "__main__":
    main()
