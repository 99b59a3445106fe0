import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from statefuse import DataError, ValidationError
from statefuse.formats import GitLog, LangGraphItems, RowError, SqlQuery, import_records, watch
from tests.postgres.kit import connect
from tests.services import postgres_url, with_query  # noqa: F401


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.fixture
def crm(tmp_path):
    rows = "(1, 'Acme', 'pro', 5), (2, 'Bolt', 'free', NULL), (3, 'Cog', '50%: off', 1)"
    run_sql(
        path := tmp_path / "c r#m.db", f"CREATE TABLE c (id, name, plan, seats); INSERT INTO c VALUES {rows}"
    )
    return path


def test_a_query_is_kept_in_step(memory, claims, triples, crm):
    query = SqlQuery(crm, "SELECT * FROM c WHERE plan LIKE '%' AND name != ':x'")
    options = {"namespace": "n", "snapshot": "crm", "subject_column": "name"}
    assert import_records(memory, query, **options).claims == 5
    run_sql(crm, "UPDATE c SET seats = 6 WHERE id = 1; DELETE FROM c WHERE id = 2")
    report = import_records(memory, query, **options)
    assert (report.claims, report.replaced, report.retracted) == (1, 1, 1)
    assert triples() == [
        ("Acme", "plan", "pro"),
        ("Cog", "plan", "50%: off"),
        ("Cog", "seats", 1),
        ("Acme", "seats", 6),
    ]
    assert memory.evidence(claims()[-1])[0].pointer == "crm#1"


def test_a_query_changes_and_creates_no_database(crm, tmp_path):
    with pytest.raises(DataError, match="readonly"):
        list(SqlQuery(crm, "DELETE FROM c RETURNING id"))
    with pytest.raises(DataError, match="unable to open"):
        list(SqlQuery(f"sqlite:///{tmp_path}/typo.db", "SELECT 1"))
    assert list(tmp_path.iterdir()) == [crm]


@pytest.fixture
def postgres(postgres_url):  # noqa: F811
    with connect(postgres_url) as connection:
        (schema,) = connection.execute("SHOW search_path").fetchone()
        connection.execute(f"CREATE SCHEMA {schema}")
        connection.execute(
            (Path(__file__).with_name("exports") / "langgraph-postgres.sql").read_text("utf-8")
        )
        yield (
            connection,
            with_query(os.environ["STATEFUSE_TEST_POSTGRES"], f"options=-csearch_path%3D{schema}"),
        )


def test_langgraphs_postgres_store_is_imported_changed_and_imported_again(memory, claims, triples, postgres):
    connection, url = postgres
    import_records(memory, LangGraphItems(url), namespace="n", snapshot="s")
    connection.execute("""UPDATE store SET value = '{"city": "Porto"}' WHERE key = 'home'""")
    connection.execute("DELETE FROM store WHERE key = 'role'")
    import_records(memory, LangGraphItems(url), namespace="n", snapshot="s")
    assert triples() == [("/users/ana", "drink", "Likes tea"), ("/users/ana", "home", {"city": "Porto"})]
    (made,) = connection.execute("SELECT created_at FROM store WHERE key = 'drink'").fetchone()
    assert datetime.fromisoformat(claims()[0].metadata["created_at"]) == made


def test_a_query_that_fails_after_many_rows_retracts_nothing(memory, triples, postgres):
    rows = "SELECT n AS subject, 'p' AS predicate, 1 / ({} - n) AS value FROM generate_series(1, {}) AS n"
    import_records(memory, SqlQuery(postgres[1], rows.format(0, 2)), namespace="n", snapshot="s")
    with pytest.raises(DataError, match="division by zero") as caught:
        import_records(memory, SqlQuery(postgres[1], rows.format(2500, 3000)), namespace="n", snapshot="s")
    assert triples() == [("1", "p", -1), ("2", "p", 0)]
    assert "search_path" not in str(caught.value)


def test_a_git_log_follows_new_and_rewritten_commits(memory, triples, tmp_path, monkeypatch):
    def commit(*options):
        who = "-c", "user.name=Zoë", "-c", "user.email=z@example.com"
        command = ["git", *who, "commit", "-q", "--allow-empty", "--date=2026-04-10T12:00:00+02:00", *options]
        subprocess.run(command, cwd=tmp_path, check=True)
        report = import_records(memory, GitLog(tmp_path), namespace="n", snapshot="git")
        return report.claims, report.retracted

    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    with pytest.raises(DataError, match="cannot read the log"):
        list(GitLog(tmp_path))
    assert [commit("-m", "One\n\nWhy."), commit("-m", "Tow"), commit("--amend", "-m", "Two")] == [
        (3, 0),
        (3, 0),
        (3, 3),
    ]
    assert [value for *_, value in triples()] == [
        *("Zoë", "2026-04-10T10:00:00+00:00", "One\n\nWhy."),
        *("Zoë", "2026-04-10T10:00:00+00:00", "Two"),
    ]


def test_records_may_hold_what_a_database_driver_gives(memory, triples):
    record = {"name": "a", "price": Decimal("1.10"), "since": date(2026, 4, 3)}
    import_records(memory, [record], namespace="n", subject_column="name")
    assert triples() == [("a", "price", "1.10"), ("a", "since", "2026-04-03")]
    with pytest.raises(RowError, match="line 2: a record must be a dict"):
        import_records(memory, [record, ("a", "p", 1)], namespace="n", subject_column="name")


class Script:
    """Stands for a `stop` event: takes one step in each wait, and then stops."""

    def __init__(self, *steps):
        self.steps = list(steps)

    def wait(self, _):
        if not self.steps:
            return True
        self.steps.pop(0)()
        return False


def test_a_watched_folder_is_read_once_it_is_still_and_outlasts_a_bad_state(
    memory, triples, tmp_path, caplog
):
    def save(text):
        return lambda: (tmp_path / "a.md").write_text(text)

    def rest():
        pass

    save("A: 1\nB: 2\n")()
    script = Script(
        rest, save("A: half"), save("A: 11\nB: 2\n"), rest, save(""), rest, rest, save("A: 11\nC: 33\n"), rest
    )
    reports = list(watch(memory, tmp_path, namespace="n", snapshot="s", stop=script))
    assert [(each.claims, each.retracted) for each in reports] == [(2, 0), (1, 0), (1, 1)]
    assert triples() == [("a", "A", "11"), ("a", "C", "33")]
    assert ["lacks 2 of the 2" in each for each in caplog.messages] == [True]


def test_a_watched_query_outlasts_an_outage(memory, crm, caplog):
    away, back = (
        "ALTER TABLE c RENAME TO d",
        "ALTER TABLE d RENAME TO c; UPDATE c SET plan = 'max' WHERE id = 1",
    )
    script = Script(*(lambda each=each: run_sql(crm, each) for each in ("", away, "", back)))
    query = SqlQuery(crm, "SELECT name, plan FROM c")
    reports = watch(memory, query, namespace="n", snapshot="s", subject_column="name", stop=script)
    assert [each.claims for each in reports] == [3, 1]
    assert ["no such table" in each for each in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("origin", "options"), [(iter([]), {}), ([], {"force": True}), ([], {"interval": 0})]
)
def test_a_watch_that_could_not_work_is_refused(memory, origin, options):
    with pytest.raises(ValidationError):
        watch(memory, origin, snapshot="s", **options)
