"""ffmpeg's OpenCL filters. They take only frames that are on the device, so cannot fall back."""

import hashlib
import re

from ..results import Values
from ..side import Side, require
from ..suite import Suite, each

FRAMES = 5
KERNEL = """
kernel void invert(write_only image2d_t to, unsigned index, read_only image2d_t from)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 1 - read_imagef(from, at));
}
"""
TWO_INPUTS = "split[a][b];[b]transpose_opencl[c];[a][c]"
FILTERS = {
    "avgblur": "avgblur_opencl=3",
    "colorkey": "colorkey_opencl=red:0.3:0.1",
    "convolution": "convolution_opencl=0 -1 0 -1 5 -1 0 -1 0",
    "erosion": "erosion_opencl",
    "overlay": TWO_INPUTS + "overlay_opencl=16:16",
    "pad": "pad_opencl=160:160:8:8:blue",
    "program": "program_opencl=invert.cl:invert",
    "sobel": "sobel_opencl",
    "transpose": "transpose_opencl",
    "unsharp": "unsharp_opencl",
    "xfade": TWO_INPUTS + "xfade_opencl=duration=0.2",
}


def frame_digests(side: Side, graph: str, needs_kernels: bool) -> list[str]:
    device = "ffmpeg -nostdin -init_hw_device opencl=cl:0.0 -filter_hw_device cl"
    graph = f"testsrc2=128x128,format=rgba,hwupload,{graph},hwdownload,format=rgba"
    output = f"-frames:v {FRAMES} -f framemd5 -"
    command = [*device.split(), "-filter_complex", graph, *output.split()]
    out = side.run(command, needs_kernels=needs_kernels).out
    digests = re.findall(r"^0,.* (\w{32})$", out, re.MULTILINE)
    require(len(set(digests)) == FRAMES, "frames are missing or repeated")
    return digests


def apply(name: str, side: Side) -> Values:
    (side.work / "invert.cl").write_text(KERNEL)
    digests = frame_digests(side, FILTERS[name], needs_kernels=True)
    require(digests != frame_digests(side, "null", needs_kernels=False), "the filter did nothing")
    return {"frames": hashlib.sha256("".join(digests).encode()).hexdigest()}


SUITE = Suite("ffmpeg", packages=("ffmpeg",), find_tests=each(apply, FILTERS), timeout=300)
