"""The help and docs/reference/cli.md keep up with the commands."""

import re
import shlex
from pathlib import Path

import pytest

from statefuse.cli._program import build_program

MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
PROGRAM = build_program()


def section(title):
    found = re.search(rf"^#+ {title}\n(.*?)(?=^#+ |\Z)", MANUAL, re.MULTILINE | re.DOTALL)
    assert found, f"docs/reference/cli.md has no section called {title}"
    return found[1]


def flags_of(command):
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


@pytest.mark.parametrize("name", PROGRAM.commands)
def test_the_manual_has_every_command_and_option(name):
    text = section(name) + section("Conventions")
    for other in re.findall(r"the options of \[`(\w+)`\]", text):
        text += section(other)
    assert flags_of(PROGRAM.commands[name]) - flags_in(text) == set()


def test_the_manual_has_the_programs_options_and_none_that_do_not_exist():
    real = {"--help"}.union(*map(flags_of, [PROGRAM, *PROGRAM.commands.values()]))
    assert flags_in(MANUAL) == real


@pytest.mark.parametrize("name", PROGRAM.commands)
def test_the_help_of_every_command_has_examples_that_parse(cli, name):
    examples = re.findall(rf"^    statefuse {name}\b(.*)$", cli(name, "--help"), re.MULTILINE)
    assert examples
    with PROGRAM.make_context("statefuse", [name]) as root:
        for example in examples:
            PROGRAM.commands[name].make_context(name, shlex.split(example), parent=root)


def test_no_arguments_and_dash_h_show_the_help(cli):
    assert cli("") == cli("-h") == cli("--help")
    assert cli("add -h") == cli("add --help")
