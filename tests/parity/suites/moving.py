"""Real programs whose server is drained, restarted or killed in the midst of their work."""

import hashlib
import random
import shutil
import string
from dataclasses import replace
from functools import partial

from ..results import Values
from ..side import Side, require
from ..suite import Suite, Test, run_guest
from ..upheaval import drain, endure, kills, repeating, restart
from . import darktable, hashcat, openmm

PASSWORDS = 200
PICTURES = 40


def crack_many(side: Side) -> Values:
    """The passwords lie all over the search, so a piece of it that went wrong would lose some."""
    choice = random.Random(1)
    passwords = [
        "".join(choice.choices(string.ascii_lowercase, k=6)) + choice.choice("01234")
        for _ in range(PASSWORDS)
    ]
    lines = {f"{hashlib.md5(word.encode()).hexdigest()}:{word}" for word in passwords}
    (side.work / "hashes").write_text("".join(f"{line[:32]}\n" for line in lines))
    run = side.run(["hashcat", *hashcat.OPTIONS.split(), "-a", "3", "-1", "01234", "hashes", "?l" * 6 + "?1"])
    found = [line for line in run.out.splitlines() if line in lines]
    require(sorted(found) == sorted(lines), f"{len(found)} findings for {len(lines)} passwords")
    return {"passwords": str(sorted(found))}


def simulate(side: Side) -> Values:
    side, env = repeating(side)
    return run_guest(side, "openmm_fluid.py", "PME", env)


def develop_many(side: Side) -> Values:
    modules, film, prints = darktable.EDITS["sharpen"], side.work / "film", side.work / "prints"
    darktable.write_inputs(side.work, modules)
    darktable.enable_device(replace(side, meanwhile=None))
    for folder in (film, prints):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for number in range(PICTURES):
        darktable.write_picture(film / f"{number:02}.ppm", number, scale=3)
    run = darktable.export(side, "film edit.xmp prints/$(FILE_NAME) --out-ext pfm")
    darktable.require_device(run, PICTURES * (len(modules) + 2))
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in prints.iterdir()}
    require(len(set(digests.values())) == PICTURES, "pictures are missing, or alike")
    return dict(digests)


def find_tests() -> dict[str, Test]:
    # With a number of commands that each takes to get past its start.
    programs = {"hashcat": (crack_many, 500), "openmm": (simulate, 1000), "darktable": (develop_many, 40)}
    return {
        f"{name}-{upheaval.__name__}": partial(endure, upheaval, commands, test)
        for name, (test, commands) in programs.items()
        for upheaval in (drain, restart, kills)
    }


SUITES = (hashcat.SUITE, openmm.SUITE, darktable.SUITE)
SUITE = Suite(
    "moving",
    packages=tuple(package for suite in SUITES for package in suite.packages),
    find_tests=find_tests,
    sources=tuple(folder for suite in SUITES for folder in suite.sources),
    timeout=darktable.SUITE.timeout,
)
