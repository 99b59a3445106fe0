import os
from urllib.parse import urlsplit

import pytest

from statefuse.cli._locations import named
from tests.services import postgres_url  # noqa: F401


@pytest.fixture
def url(postgres_url):  # noqa: F811
    """A URL with a password, which a test server that asks for none ignores."""
    return (
        postgres_url
        if urlsplit(postgres_url).password
        else postgres_url.replace("?", "?password=hush-17&", 1)
    )


def test_commands_work_on_a_database_and_never_show_its_password(cli, url):
    cli("add a.db n s p rival")
    assert cli(f"init {url}") == f"Created {named(url)}.\n"
    commands = ["init {}", "add {} n s q old", "update {} n s q new", "sync a.db {}", "sync {} a.db"]
    commands += ["status {}", "compact {}", "verify {}", "doctor {}", "backup {} b.db", "export {} out.csv"]
    commands += ["clone {} c.db", "clone a.db {}_copy", "bundle create {} all", "init {} --json"]
    printed = [cli(command.format(url)) for command in commands]
    printed += [
        cli.fails(2, command.format(url)) for command in ("sync {0} {0}", "clone a.db {}", "repair {}")
    ]
    assert printed[0] == f"{named(url)} is already a store.\n"
    assert (urlsplit(url).password or "hush-17") not in "".join(printed)
    assert cli.json(f"compact {url}")["size_before"] is None
    assert len({cli.json("status", each)["digest"] for each in (url, f"{url}_copy", "a.db", "c.db")}) == 1


def test_a_failed_command_leaves_no_folder_and_a_refused_clone_no_log(cli, url):
    assert "no store at missing.db" in cli.fails(1, f"clone missing.db {url}")
    assert "no store at" in cli.fails(1, f"status {url}")
    cli.fails(2, f"add {url} n s p x --confidence 7")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("postgresql://ada:hush@host:5432/db?schema=x", "postgresql://ada@host:5432/db?schema=x"),
        ("postgresql://ada:h@u/s h@host/db", "postgresql://ada@host/db"),
        ("postgres://host/db?password=hush&schema=x", "postgres://host/db?password=***&schema=x"),
        ("https://host:8750", "https://host:8750"),
        ("a.db", "a.db"),
    ],
)
def test_a_location_is_shown_without_its_password(location, shown):
    assert named(location) == shown


def test_wrong_usage_does_not_quote_a_password(cli):
    error = cli.fails(2, "status a.db postgresql://ada:hush@host/db")
    assert "postgresql://ada@host/db" in error
