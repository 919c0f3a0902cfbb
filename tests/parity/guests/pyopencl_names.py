"""A pytest plugin that keeps the platform's name out of the names of PyOpenCL's tests."""

import pyopencl.tools

values, _ = pyopencl.tools.get_pyopencl_fixture_arg_values()
pyopencl.tools.get_pyopencl_fixture_arg_values = lambda: (values, lambda _: "device")
