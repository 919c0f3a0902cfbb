"""With mpi4py: a reduction that ends while all ranks are outside MPI, then one whose function is Python's."""

import time
from array import array

from mpi4py import MPI

COUNT = 1 << 19
world = MPI.COMM_WORLD


def add(source, target, _type):
    source, target = memoryview(source).cast("i"), memoryview(target).cast("i")
    target[:] = array("i", map(sum, zip(source, target, strict=True)))


def start_sum(op):
    result = array("i", [0]) * COUNT
    return world.Iallreduce(ones, result, op), result


ones = array("i", [1]) * COUNT
request, result = start_sum(MPI.SUM)
while result.count(world.size) < COUNT:
    time.sleep(0.001)
request.Wait()

# This thread holds Python's lock while it asks for its turn in MPI.
request, result = start_sum(MPI.Op.Create(add, commute=True))
while not request.Test():
    sum(range(10000))
assert result.count(world.size) == COUNT
if world.rank == 0:
    print("right")
