"""The help keeps up with the commands. The reference in the docs is made from it."""

import re
import shlex

import pytest

from statefuse.cli._program import build_program

PROGRAM = build_program()


def test_the_help_lists_each_command_once_by_task_with_the_everyday_ones_first(cli):
    listed = cli("--help").partition("\nEveryday:\n")[2]
    names = re.findall(r"^  ([a-z-]+)  ", listed, re.MULTILINE)
    assert {"add", "get", "sync", "conflicts", "resolve"} <= set(names[:10])
    assert sorted(names) == sorted(PROGRAM.commands)
    assert "..." not in listed


@pytest.mark.parametrize("name", PROGRAM.commands)
def test_every_argument_and_option_has_help(name):
    shown = [each for each in PROGRAM.commands[name].params if not each.hidden]
    assert [each.name for each in shown if not each.help] == []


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
