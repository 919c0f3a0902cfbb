"""What all commands share, and `yonder key`."""

import re
import stat

import pytest

COMMANDS = ["run", "serve", "devices", "key"]


def test_help_lists_every_command(box):
    listed = re.findall(r"^  (\w+) ", box.yonder("--help").succeeds().out, re.MULTILINE)
    assert set(COMMANDS) <= set(listed)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(box, command):
    assert box.yonder(command, "--help").succeeds().out.startswith(f"Usage: yonder {command}")


def test_version(box):
    assert re.fullmatch(r"yonder \d+\.\d+\.\d+\n", box.yonder("--version").succeeds().out)


def test_no_command_shows_the_usage_as_an_error(box):
    result = box.yonder()
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("Usage:")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["frobnicate"], "frobnicate"),
        *(([command, "--frobnicate"], "--frobnicate") for command in COMMANDS),
        (["run"], "no program"),
        (["run", "--on"], "--on needs a value"),
        (["run", "--on", "", "true"], "--on needs a value"),
        (["run", "--on", ",", "true"], "names no node"),
        (["run", "--on", "127.0.0.1:99999", "true"], "65535"),
        (["serve", "--listen", "127.0.0.1:http"], "--listen"),
        (["serve", "surplus"], "surplus"),
        (["devices", "surplus"], "surplus"),
    ],
)
def test_bad_usage_gives_one_line_and_status_2(box, arguments, named):
    result = box.yonder(*arguments)
    assert named in result.complaint()
    assert (result.status, result.out) == (2, "")


@pytest.mark.parametrize(
    "name",
    [
        "LOG",
        "TRANSPORT",
        "PROGRESS",
        "FABRIC_DEVICES",
        "FABRIC_TIMEOUT",
        "PLAIN_DATA",
        "MIRROR",
        "TIMEOUT",
        "DISABLE",
    ],
)
def test_a_bad_setting_is_named_with_what_it_may_be(box, name):
    result = box.yonder("run", "true", env={f"YONDER_{name}": "banana"})
    assert f"YONDER_{name} is 'banana'; set it to" in result.complaint()
    assert result.status == 2


def fingerprint_in(result):
    return re.search(r"Fingerprint: (\S+)", result.succeeds().out)[1]


def test_key_makes_a_private_file_and_says_how_to_copy_it(box):
    out = box.yonder("key").succeeds().out
    assert stat.S_IMODE(box.key.stat().st_mode) == 0o600
    assert str(box.key) in out and "ssh HOST" in out
    assert box.key.read_text().strip() not in out


def test_key_keeps_an_existing_key(box):
    assert fingerprint_in(box.yonder("key")) == fingerprint_in(box.yonder("key"))


def test_the_key_file_is_chosen_by_option_then_setting_then_default(box):
    env = {"YONDER_KEY": box.work / "setting"}
    by_option = fingerprint_in(box.yonder("key", "--key", "option", env=env))
    assert [path.name for path in box.work.iterdir()] == ["option"]
    assert fingerprint_in(box.yonder("key", env=env)) != by_option
    assert (box.work / "setting").exists() and not box.key.exists()
    box.yonder("key", env={"XDG_CONFIG_HOME": None}).succeeds()
    assert (box.home / ".config/yonder/key").exists()
