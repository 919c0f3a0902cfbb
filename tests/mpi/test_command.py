"""`yonder mpi` finds the program's MPI, or refuses."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from jobs import HERE, Mpi
from sandbox import MPI_FAMILIES, YONDER

SHOW_MAPS = ["cat", "/proc/self/maps"]
PYTHON_SHOWS_MAPS = "print(open('/proc/self/maps').read())"
EMPTY_MAIN = "int main(void) { return 0; }"


def loaded(process, pattern=r"lib(yonder-mpi|casper)\.so.*"):
    """The files of that name among the mappings that the process has printed."""
    paths = map(Path, re.findall(r" (/.*)", process.succeeds().out))
    return {path for path in paths if re.fullmatch(pattern, path.name)}


def mpis_loaded(process):
    return loaded(process, r"libmpi(ch)?\.so.*")


def refusal(process, status=1):
    assert process.wait().status == status and process.out == ""
    return process.complaint()


def other_than(mpi):
    return next(family for family in MPI_FAMILIES if family != mpi.family)


def build(box, name, source, *flags, compiler="cc"):
    path = box.work / name
    path.parent.mkdir(exist_ok=True)
    (box.work / "source.c").write_text(source)
    box.start(compiler, "source.c", "-o", path, "-Wl,--no-as-needed", *flags).succeeds()
    return path


def build_library(box, name, source="", *flags, compiler="cc"):
    return build(
        box, name, source, "-shared", "-fPIC", f"-Wl,-soname,{Path(name).name}", *flags, compiler=compiler
    )


def script(box, text, name="script"):
    (box.work / name).write_text(text)
    (box.work / name).chmod(0o755)
    return box.work / name


def copy_of_yonder(box, mpi, name):
    prefix = box.new_folder(name)
    (prefix / "bin").mkdir()
    shutil.copy(YONDER, prefix / "bin")
    shutil.copytree(mpi.libraries, prefix / "lib/yonder" / mpi.family)
    return prefix


@pytest.fixture
def ours(mpi):
    return {mpi.libraries / "libyonder-mpi.so"}


def test_a_program_in_the_path(box, mpi, ours):
    process = box.yonder("mpi", "loaded", env={"PATH": f"/nowhere:{mpi.program('loaded').parent}"})
    assert loaded(process) == ours and mpis_loaded(process) == {mpi.own_library()}


def test_it_becomes_the_program(box, mpi):
    words = ["", "a b", "$(false)", "--mpi"]
    process = box.yonder("mpi", "--mpi", mpi.family, "sh", "-c", 'printf "%s|" $$ "$@"; exit 9', "sh", *words)
    assert process.status == 9 and process.out.split("|") == [str(process.pid), *words, ""]


def build_indirect(box, mpi, *flags):
    """A program in which only a library needs MPI. It is found by $ORIGIN, through a link."""
    source = (HERE / "command/loaded.c").read_text().replace("main", "show")
    library = build_library(box, "real/libsolver.so", source, *flags, compiler=mpi.mpicc)
    program = build(
        box, "real/solve", "int show(void); int main(void) { return show(); }", library, "-Wl,-rpath,$ORIGIN"
    )
    (box.work / "link").symlink_to(program)
    return box.work / "link"


def test_an_indirect_dependency(box, mpi, ours):
    assert loaded(box.yonder("mpi", build_indirect(box, mpi))) == ours


@pytest.mark.parametrize("folder", ["conda", "my conda"])
def test_the_programs_own_copy_of_the_mpi_is_the_one_loaded(box, mpi, ours, folder):
    copy = box.new_folder(folder) / re.match(r".*\.so\.\d+", mpi.own_library().name)[0]
    shutil.copy(mpi.own_library(), copy)
    process = box.yonder("mpi", build_indirect(box, mpi, f"-Wl,-rpath,{copy.parent}"))
    assert loaded(process) == ours and mpis_loaded(process) == {copy}


def test_the_users_preloads_stay_ahead_and_an_mpi_goes_behind(box, mpi):
    profiler = build_library(box, "libprofiler.so")
    env = {"LD_PRELOAD": f"{mpi.own_library()} {profiler}"}
    process = box.yonder("mpi", "printenv", "LD_PRELOAD", env=env).succeeds()
    assert process.out.strip().split(":")[:3] == [
        f"{profiler}",
        f"{mpi.libraries}/libyonder-mpi.so",
        f"{mpi.own_library()}",
    ]


def test_twice_is_as_once(box, mpi):
    command = ["mpi", "--mpi", mpi.family]
    process = box.yonder(*command, YONDER, *command, "printenv", "LD_PRELOAD")
    assert process.succeeds().out == f"{mpi.libraries}/libyonder-mpi.so\n"


@pytest.mark.parametrize("name", ["a space", "a:colon", "a$LIB"])
def test_an_awkward_prefix_works_for_descendants_too(box, mpi, name):
    prefix = copy_of_yonder(box, mpi, name)
    closes_descriptors = f"import subprocess; subprocess.run({SHOW_MAPS})"
    process = box.start(
        prefix / "bin/yonder", "mpi", "--mpi", mpi.family, "nice", sys.executable, "-c", closes_descriptors
    )
    assert loaded(process) == {prefix / "lib/yonder" / mpi.family / "libyonder-mpi.so"}


@pytest.mark.parametrize("options", [["A=1"], ["-i", "LD_PRELOAD="], ["-u", "LD_PRELOAD", "--"]])
def test_env_does_not_undo_the_preload(box, mpi, ours, options):
    assert loaded(box.yonder("mpi", "env", *options, mpi.program("loaded"))) == ours


def test_env_does_its_work(box, mpi):
    process = box.yonder("mpi", "--mpi", mpi.family, "env", "-u", "HOME", "A=b c", "printenv").succeeds()
    assert "\nA=b c\n" in process.out and "\nHOME=" not in process.out


def test_an_interpreter_that_has_mpi(box, mpi, ours):
    assert loaded(box.yonder("mpi", script(box, f"#! {mpi.program('loaded')} -x\n"))) == ours


def test_a_script_that_sets_its_own_path(box, mpi, ours):
    script(box, "#!/usr/bin/env -S PATH=programs loaded\n")
    (box.work / "programs").symlink_to(mpi.program("loaded").parent)
    assert loaded(box.yonder("mpi", "script", env={"PATH": box.work})) == ours


@pytest.fixture
def mock_mpi4py(box, mpi):
    """A package in the working directory that must not be imported."""
    build_library(box, "mpi4py/MPI.so", compiler=mpi.mpicc)
    (box.work / "mpi4py/__init__.py").write_text("open('imported', 'w')")
    yield
    assert not (box.work / "imported").exists()


def test_python_in_every_form(box, mock_mpi4py, ours):
    (box.work / "show.py").write_text(PYTHON_SHOWS_MAPS)
    (box.work / "python3").symlink_to(sys.executable)
    first_lines = [sys.executable, "/usr/bin/env python3", "/usr/bin/env -S python3 -u"]
    for command in [
        ["python3", "show.py"],
        ["python3", "-uW", "ignore", "-m", "show"],
        ["env", "A=1", "python3", "-c", PYTHON_SHOWS_MAPS],
        *(
            [script(box, f"#!{line}\n{PYTHON_SHOWS_MAPS}", f"script{i}")]
            for i, line in enumerate(first_lines)
        ),
    ]:
        assert loaded(box.yonder("mpi", *command, env={"PATH": f"{box.work}:/usr/bin"})) == ours


def test_an_installed_mpi4py(box, mpi, ours):
    mpi.needs_mpi4py()
    process = box.yonder("mpi", sys.executable, "-c", PYTHON_SHOWS_MAPS)
    assert loaded(process) == ours and mpis_loaded(process) == {mpi.own_library()}


def test_python_searches_where_the_script_would(box, mock_mpi4py, ours):
    path = script(box, PYTHON_SHOWS_MAPS)
    assert loaded(box.start("env", "-C", "/", YONDER, "mpi", sys.executable, "-S", path)) == ours
    assert "cannot tell" in refusal(box.yonder("mpi", sys.executable, "-IS", path))


def test_the_launcher_tells_where_the_program_does_not(mpi, ours):
    assert loaded(mpi.run("/bin/sh", "-c", "cat /proc/self/maps", ranks=1)) == ours


@pytest.mark.parametrize(
    "env",
    [
        {},
        {"PMI_RANK": 0, "PMIX_RANK": 0, "SLURM_PROCID": 0},
        {"MPI_LOCALNRANKS": 1, "OMPI_COMM_WORLD_SIZE": 1},
    ],
)
def test_it_asks_where_nothing_tells(box, env):
    assert "add --mpi" in refusal(box.yonder("mpi", *SHOW_MAPS, env=env))


def test_the_program_outweighs_the_launcher(box, mpi, ours):
    variable = "OMPI_COMM_WORLD_SIZE" if mpi.family == "mpich" else "MPI_LOCALNRANKS"
    assert loaded(box.yonder("mpi", mpi.program("loaded"), env={variable: 1})) == ours


def test_an_option_that_contradicts_the_program(box, mpi):
    complaint = refusal(box.yonder("mpi", "--mpi", other_than(mpi), mpi.program("loaded")))
    assert f"--mpi says {other_than(mpi)}, but" in complaint


def test_the_library_refuses_the_wrong_mpi_behind_a_wrapper(box, mpi):
    wrong = Mpi(other_than(mpi), box).family
    process = box.yonder("mpi", "--mpi", wrong, "nice", mpi.program("thread"), "own_world_and_level")
    assert "has also loaded" in refusal(process)


def test_an_incomplete_installation(box, mpi):
    prefix = copy_of_yonder(box, mpi, "prefix")
    shutil.rmtree(prefix / "lib/yonder" / mpi.family)
    assert "install Yonder again" in refusal(box.start(prefix / "bin/yonder", "mpi", mpi.program("loaded")))


def test_a_vendors_mpi(box, mpi):
    program = build(box, "program", EMPTY_MAIN, build_library(box, "libmpi_ibm.so.3"))
    assert "uses libmpi_ibm.so.3" in refusal(box.yonder("mpi", "--mpi", mpi.family, program))
    assert "does not find libmpi_ibm.so.3" in refusal(box.yonder("mpi", program))


def test_the_same_family_under_another_soname(box, mpi):
    sonames = {"mpich": {"libmpi.so.12", "libmpich.so.12"}, "openmpi": {"libmpi.so.20", "libmpi.so.40"}}
    soname = next(name for name in sonames[mpi.family] if not mpi.own_library().name.startswith(name))
    program = build(box, "program", EMPTY_MAIN, build_library(box, soname), "-Wl,-rpath,$ORIGIN")
    assert "no mpicc beside it or in PATH belongs to it" in refusal(box.yonder("mpi", program))


def test_two_mpis_in_one_program(box):
    libraries = [build_library(box, name) for name in ("libmpi.so.40", "libmpich.so.12")]
    assert "two MPIs" in refusal(box.yonder("mpi", build(box, "program", EMPTY_MAIN, *libraries)))


def test_a_statically_linked_mpi(box):
    mpi = Mpi("mpich", box)
    archive = mpi.own_library().with_name(mpi.own_library().name.partition(".")[0] + ".a")
    if not archive.exists():
        pytest.skip(f"needs {archive}")
    source = "int MPI_Init(void *, void *); int main(void) { return MPI_Init(0, 0); }"
    program = build(box, "program", source, "-s", archive, "-Wl,--unresolved-symbols=ignore-all")
    assert "linked in statically" in refusal(box.yonder("mpi", "--mpi", "mpich", program))


def test_a_program_linked_with_casper_gets_ours_first(box, mpi):
    theirs = build_library(box, "libcasper.so.1", "int MPI_Initialized(int *flag) { return 3; }")
    source = (HERE / "command/loaded.c").read_text()
    program = build(box, "program", source, theirs, f"-Wl,-rpath,{box.work}", compiler=mpi.mpicc)
    assert box.start(program).wait().status == 3
    assert mpi.libraries / "libcasper.so" in loaded(box.yonder("mpi", program))


def test_a_program_linked_with_casper_runs_with_a_ghost(box, mpi):
    theirs = build_library(box, "libcasper.so.1")
    source = "#include <mpi.h>\nint main(void) { int n; MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &n);"
    source += " MPI_Finalize(); return n != 2; }"
    mpi.run(build(box, "program", source, theirs, f"-Wl,-rpath,{box.work}", compiler=mpi.mpicc), ranks=3)


def test_a_preloaded_casper_is_replaced(box, mpi):
    env = {"LD_PRELOAD": build_library(box, "libcasper.so")}
    assert loaded(box.yonder("mpi", mpi.program("loaded"), env=env)) == {mpi.libraries / "libcasper.so"}


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        ([], 2, "no program"),
        (["--mpi", "lam", "true"], 2, "mpich or openmpi"),
        (["--mpi", "/etc/passwd", "true"], 1, "not an MPI library"),
        (["--mpi", "/nowhere/libmpi.so", "true"], 1, "No such file"),
        (["--prepare", "--mpicc", "no-such-mpicc"], 1, "cannot find the program no-such-mpicc"),
        (["--prepare", "--mpicc", "cc"], 1, "links no shared MPI"),
        (["--prepare", "no-such-program"], 127, "cannot find"),
        (["--mpi"], 2, "needs a value"),
        (["no-such-program"], 127, "cannot run"),
        (["/etc/passwd"], 126, "cannot run"),
    ],
)
def test_mistakes(box, words, status, expected):
    assert expected in refusal(box.yonder("mpi", *words, env={"PATH": "/usr/bin"}), status)


def test_damaged_programs(box):
    whole = Path(shutil.which("true")).read_bytes()
    for contents in [b"", b"#!", b"#!./script", b"#!" + b"a " * 300, whole[:5], whole[:70], whole[:900]]:
        path = script(box, "")
        path.write_bytes(contents)
        assert "cannot tell" in refusal(box.yonder("mpi", path))
