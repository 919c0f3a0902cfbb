"""Checks that whatever passes on a native OpenCL driver also passes through Yonder."""
