"""The installed man pages and bash completion, against what the commands say of themselves."""

import re
import shutil

import pytest

from sandbox import SANITIZED, SOURCE

pytestmark = pytest.mark.skipif(SANITIZED, reason="these files are the same in every build")

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")

# As bash does it: the function gets the last word from its last ':' or '=' on.
COMPLETE = """
. "$0"
COMP_LINE=$1 COMP_POINT=${#1}
[[ $(complete -p yonder) =~ -F\\ ([^ ]+) ]] && "${BASH_REMATCH[1]}" yonder "${1##*[ :=]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def commands(box):
    names = re.findall(r"^  (\w+) ", box.yonder("--help").succeeds().out, re.M)
    assert "run" in names
    return names


@pytest.fixture
def complete(box, installed):
    def offers(line, env=None):
        script = installed / "share/bash-completion/completions/yonder"
        shell = box.start("bash", "-c", COMPLETE, script, line, env=env).succeeds()
        assert not shell.err
        return set(filter(None, shell.out.splitlines()))

    return offers


def options_of(box, *command):
    """Those that have a line of their own in the help."""
    text = box.start(*command, "--help").succeeds().out
    heads = re.findall(r"^  (-.*?)(?:  |$)", text, re.M)
    return set(OPTION.findall(" ".join(heads))) - {"--help"}


def page(installed, name):
    return (installed / f"share/man/man{name[-1]}" / name).read_text().replace("\\-", "-")


def options_in(text):
    return set(OPTION.findall(" ".join(re.findall(r"^\.TP\n(.*)", text, re.M))))


def test_each_command_has_a_page_with_just_its_options(box, installed, commands):
    for name in commands:
        listed = options_of(box, installed / "bin/yonder", name)
        assert options_in(page(installed, f"yonder-{name}.1")) == listed, name
    assert set(re.findall(r"yonder-(\w+) \(1\)", page(installed, "yonder.1"))) == set(commands)
    for program in set(installed.glob("bin/*")) - {installed / "bin/yonder"}:
        assert options_in(page(installed, f"{program.name}.1")) == options_of(box, program), program


def test_each_setting_is_in_the_main_page(installed):
    settings = set(re.findall(r'\{"(YONDER_\w+)"', (SOURCE / "src/base/settings.c").read_text()))
    assert settings and settings <= set(re.findall(r"YONDER_\w+", page(installed, "yonder.1")))


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_pages_format_without_warnings(box, installed):
    pages = list(installed.glob("share/man/*/*"))
    assert len(pages) == len(list(SOURCE.glob("man/*")))
    assert not box.start("groff", "-man", "-Tutf8", "-ww", "-z", *pages).succeeds().err


def test_completion_offers_just_the_commands_and_their_options(box, installed, commands, complete):
    assert complete("yonder ") == {*commands, "--help", "--version"}
    for name in commands:
        listed = options_of(box, installed / "bin/yonder", name)
        assert complete(f"yonder {name} --") == listed | {"--help"}, name


def test_completion_offers_values_and_operands(box, complete):
    (box.work / "a result.json").touch()
    for line in "bench --json a", "bench compare a", "bench compare a\\ result.json a", "run cat a":
        assert complete(f"yonder {line}") == {"a result.json"}, line
    assert complete("yonder key --key=a") == {"a result.json"}
    assert complete("yonder bench c") == {"compare"}
    assert complete("yonder devices --json --o") == {"--on"}
    assert complete("yonder mpi --mpi o") == {"openmpi"}
    assert "printenv" in complete("yonder run --on local -- printe")
    assert not complete("yonder run clinfo --o")


def test_completion_offers_nodes(box, complete):
    (box.work / "dcl.nodes").write_text("node1:7 # near\r\n[::1]:9\n$(touch${IFS}ran)\nnode2")
    (box.home / ".ssh").mkdir()
    (box.home / ".ssh/config").write_text("Host gpubox *.lan\n  User me\n")
    everything = {"local", "slurm", "node1:7", "node2", "[::1]:9", "ssh://gpubox", "far"}
    assert complete("yonder run --on ", env={"YONDER_NODES": "far,node2"}) == everything
    assert complete("yonder top --on local,node") == {"local,node1:7", "local,node2"}
    assert complete("yonder doctor --on=ssh://g") == {"//gpubox"}
    assert not (box.work / "ran").exists()
