"""PyOpenCL's arrays, checked against NumPy."""

import numpy
import pyopencl
import pyopencl.array

queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
host = numpy.arange(1 << 20, dtype=numpy.int64)
device = pyopencl.array.to_device(queue, host)
assert numpy.array_equal((3 * device + device).get(), 4 * host)
assert pyopencl.array.sum(device).get() == host.sum()
print("right on", queue.device.platform.name)
