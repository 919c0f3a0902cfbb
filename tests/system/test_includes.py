"""Which of a client's files reach a server, and that its compiler finds those that it would natively."""

import os
import re
from pathlib import Path
from urllib.parse import quote

import pytest

from include_layouts import FORCED, LAYOUTS, HardLink, Layout, Link, includes, random_layout
from sandbox import GUEST, OCLGRIND, OPENCL_PROGRAMS, POCL, SANITIZED, totals_in, unshare

KERNEL = "kernel void answer(global uint *out) { *out = VALUE; }\n"


def serve_blind_to(box, folder, env=None):
    cover = ["sh", "-ec", 'mount -t tmpfs tmpfs "$0"; cd /; exec "$@"', folder]
    return box.serve(prefix=[*unshare("--mount"), *cover], env=env)


@pytest.mark.skipif(SANITIZED, reason="test_opencl_programs.py runs the same code under the sanitizers")
def test_includes_work_when_the_server_cannot_see_the_files(box):
    server = serve_blind_to(box, box.work)
    env = {"TMPDIR": box.work, "YONDER_LOG": "info"}
    program = box.run_on(server.address, OPENCL_PROGRAMS / "test_includes", env=env)
    assert totals_in(program.wait(patience=600))["bytes_sent"] > 0


def stored_by_server(box):
    paths = (Path(top, name) for top, _, names in os.walk(box.home / "cache/yonder") for name in names)
    return "".join(path.read_text("latin-1") for path in paths if path.is_file())


def build(box, server, source):
    guest = box.guest(server.address, "build_input")
    guest.tell(source + KERNEL)
    guest.popen.stdin.close()
    return guest.wait()


@pytest.fixture
def headers(box):
    folder = box.work / "headers"
    folder.mkdir()
    (folder / "value.h").write_text("#define VALUE 7 // wanted\n")
    (folder / "password.txt").write_text("secret beside the headers\n")
    (box.work / "id_rsa").write_text("secret in the working directory\n")
    (box.new_folder("elsewhere") / "private.h").write_text("// secret outside the named folders\n")
    return folder


def test_only_included_files_reach_the_server(box, server, headers):
    (headers / "unused.h").write_text("// secret that nothing includes\n")
    build(box, server, '#include "value.h"\n').succeeds()
    assert "wanted" in stored_by_server(box)
    assert "secret" not in stored_by_server(box)


def test_a_name_made_by_macros_sends_only_that_file(box, server, headers):
    (headers / "link.h").symlink_to(box.folder / "elsewhere/private.h")
    build(box, server, "#define TEXT(x) #x\n#define NAME(x) TEXT(x.h)\n#include NAME(value)\n").succeeds()
    assert "wanted" in stored_by_server(box)
    assert "secret" not in stored_by_server(box)


# ---- Against the native compiler ----

RANDOM_LAYOUTS = int(os.environ.get("YONDER_TEST_LAYOUTS", 20))


def lay_out(top, layout):
    """Each file names itself in a warning. The source ends in an error, which saves compiling it."""
    work = top / "work"
    work.mkdir(parents=True)
    (work / "main.cl").write_text(layout.source.replace("@", str(top)) + "#error the_end\n")
    for name, content in layout.files.items():
        path, text = work / name, content.replace("@", str(top))
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(text)
        elif isinstance(content, HardLink):
            path.hardlink_to(work / text)
        else:
            path.write_bytes(f'{text}\n#warning "[[{top.name}:{quote(name)}]]"\n'.encode())
    return f"{work}\t{layout.options.replace('@', str(top))}\n"


def logs_of(guest, orders):
    guest.tell("".join(orders))
    guest.popen.stdin.close()
    logs = guest.succeeds(patience=600).out.split("\f")[:-1]
    assert len(logs) == len(orders)
    return logs


def events_in(log):
    """The status, the files that were read, and the errors without their places."""
    errors = re.findall(r"error: (?:\S+:\d+:\d+[^ ]* )?(.*)", log)
    errors = [re.sub(r"^cannot open file '.*/(.*)': Too many.*", r"'\1' file not found", it) for it in errors]
    return log.split()[0], re.findall(r'warning: .*"\[\[.*?:(.*)\]\]"', log), errors


@pytest.mark.parametrize("driver", [POCL, OCLGRIND], ids=["pocl", "oclgrind"])
def test_the_compiler_reads_what_it_does_natively_and_no_more_is_sent(box, driver):
    if SANITIZED and driver == OCLGRIND:
        pytest.skip("the sanitizers find fault with Oclgrind itself")
    layouts = dict(LAYOUTS)
    if driver == OCLGRIND:
        layouts |= FORCED | {
            f"random_{seed}": random_layout(seed, seed % 2) for seed in range(RANDOM_LAYOUTS)
        }
    orders = [lay_out(box.work / name, layout) for name, layout in layouts.items()]
    env = {"OCL_ICD_VENDORS": driver}
    server = serve_blind_to(box, box.work, env)
    native = logs_of(box.start(GUEST, "build_logs", env=env | {"ASAN_OPTIONS": "detect_leaks=0"}), orders)
    ours = logs_of(box.guest(server.address, "build_logs"), orders)
    stored = stored_by_server(box)
    wrong = {}
    for (name, layout), native_log, our_log in zip(layouts.items(), native, ours, strict=True):
        read, sent = set(events_in(native_log)[1]), set(re.findall(rf"\[\[{name}:(.*)\]\]", stored))
        if events_in(our_log) != events_in(native_log) or sent != read | set(layout.doubtful.split()) & sent:
            wrong[name] = f"sent {sent}, natively:\n{native_log}through Yonder:\n{our_log}"
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())
    assert sum(bool(events_in(log)[1]) for log in native) > len(LAYOUTS) - 5


def log_through(box, server, layout):
    return logs_of(box.guest(server.address, "build_logs"), [lay_out(box.work / "tree", layout)])[0]


@pytest.mark.parametrize(
    "branch",
    [
        includes("x.h"),
        '#if __has_include("x.h") // comment\n#endif\n',
        '#undef H\n#define H "x.h"\n',
    ],
)
def test_a_branch_that_was_taken_for_dead_fails_the_build(box, branch):
    server = box.serve(env={"POCL_EXTRA_BUILD_FLAGS": "-DSURPRISE"})
    source = f'#define H "y.h"\n#ifdef SURPRISE\n{branch}#endif\n#include H\n'
    log = log_through(box, server, Layout(source, {"x.h": "secret", "y.h": ""}))
    assert re.search(r"error: .*:3:.*Yonder.took.this.branch.for.dead", log)
    assert "secret" not in stored_by_server(box)


def test_a_log_names_files_as_the_client_does(box, server):
    layout = Layout(includes("<x.h>", "@/y.h", "@/gone.h"), {"a/x.h": "", "../y.h": ""}, "-I a")
    log, top = log_through(box, server, layout), box.work / "tree"
    for name in (f" {top}/work/a/x.h:2", f" {top}/y.h:2", f"'{top}/gone.h' file not found"):
        assert name in log


def test_a_folder_that_only_the_server_has_may_define_macros_and_hides_nothing(box):
    theirs = box.new_folder("mount") / "theirs"
    make = 'mount -t tmpfs tmpfs "${0%/*}"; mkdir "$0"; echo "#define A" | tee "$0/a.h" >"$0/x.h"; exec "$@"'
    server = box.serve("--allow-path", theirs, prefix=[*unshare("--mount"), "sh", "-ec", make, theirs])
    layout = Layout("#include <a.h>\n#ifdef A\n#include <x.h>\n#endif\n", {"i/x.h": ""}, f"-I i -I {theirs}")
    assert events_in(log_through(box, server, layout))[1:] == (["i/x.h"], ["the_end"])


def test_a_build_from_another_working_directory_is_the_same_to_the_drivers_cache(box, server, headers):
    for name in ("first", "second"):
        box.work = box.new_folder(name)
        build(box, server, f'#include "{headers}/value.h"\n').succeeds()
    assert len(list(box.home.glob("cache/yonder/**/headers/*/root"))) == 1
