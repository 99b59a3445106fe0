"""The tables of the SQL store, and its statements. Importing this loads SQLAlchemy."""

from collections.abc import Callable
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import ClauseElement

from statefuse.log import Row
from statefuse.ops import Op
from statefuse.stores._migrations import IS_DEAD_CLAIM

metadata = sa.MetaData()

# SQLite keeps a table in the order of its primary key only if that is spelled INTEGER.
_Position = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Code point order, whatever the database's own collation is.
_Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

log = sa.Table(
    "statefuse_log",
    metadata,
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("log_id", sa.LargeBinary, nullable=False),
    sa.Column("generation", sa.BigInteger, nullable=False),
    sa.Column("scrubbed", sa.BigInteger, nullable=False),
)

ops = sa.Table(
    "statefuse_ops",
    metadata,
    sa.Column("position", _Position, primary_key=True, autoincrement=False),
    sa.Column("id", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("kind", _Text, nullable=False),
    sa.Column("topic", _Text),
    sa.Column("ended_at", sa.BigInteger, nullable=False),
    sa.Column("plain", sa.Boolean, nullable=False),
    sa.Column("idempotency", sa.LargeBinary),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("arrived", sa.BigInteger, nullable=False),
    sa.Column("batch_size", sa.Integer, nullable=False),
    sa.Column("signature", sa.LargeBinary),
    sa.Column("header", sa.LargeBinary, nullable=False),
    sa.Column("body", sa.LargeBinary),
)
_has_topic = ops.c.topic.is_not(None)
_claim = sa.literal_column("'claim'", sa.Text)
_not_claim = ops.c.kind != _claim


def _partial_index(name: str, *columns: sa.Column[Any], where: sa.ColumnElement[bool]) -> None:
    sa.Index(name, *columns, sqlite_where=where, postgresql_where=where)


# `ended_at` is in the index so that a key's long history does not slow its reads.
_partial_index("statefuse_by_topic", ops.c.topic, ops.c.ended_at, where=_has_topic)
_partial_index("statefuse_by_kind", ops.c.kind, ops.c.topic, ops.c.ended_at, where=_not_claim & _has_topic)
_partial_index("statefuse_by_idempotency", ops.c.idempotency, where=ops.c.idempotency.is_not(None))

links = sa.Table(
    "statefuse_links",
    metadata,
    sa.Column("target", sa.LargeBinary, primary_key=True),
    sa.Column("kind", _Text, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

notes = sa.Table(
    "statefuse_notes",
    metadata,
    sa.Column("space", _Text, primary_key=True),
    sa.Column("key", sa.LargeBinary, primary_key=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
)

checkpoints = sa.Table(
    "statefuse_checkpoints",
    metadata,
    sa.Column("slot", _Text, primary_key=True),
    sa.Column("key", _Text, primary_key=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)


def _param(name: str) -> sa.BindParameter[Any]:
    return sa.bindparam(name, None)


def _items(count: int, name: str = "item") -> list[sa.BindParameter[Any]]:
    return [_param(f"{name}{index}") for index in range(count)]


_rows = sa.select(*(ops.c[name] for name in Row._fields))
_size = sa.func.length(ops.c.header) + sa.func.coalesce(sa.func.length(ops.c.body), sa.literal_column("0"))
_outlines = sa.select(ops.c.position, ops.c.id, ops.c.topic, ops.c.header, _size)
_in_range = (ops.c.position > _param("after")) & (ops.c.position <= _param("upto"))
_counts = sa.func.count(), sa.func.count(ops.c.topic)
_other = ops.alias("other")
_shares_topic = sa.exists(
    sa.select(sa.literal_column("1")).where(
        _other.c.topic == ops.c.topic, _other.c.position != ops.c.position
    )
)
_linked_to = sa.exists(sa.select(sa.literal_column("1")).where(links.c.target == ops.c.id))
_alive = ops.c.ended_at > _param("ended_after")
_of_kind = (ops.c.kind == _param("kind")) & _not_claim & _has_topic
_topics = sa.select(ops.c.topic).distinct().where(ops.c.topic > _param("after")).order_by(ops.c.topic)
_is_note = (notes.c.space == _param("space")) & (notes.c.key == _param("key"))
_in_slot = checkpoints.c.slot == _param("slot")
_is_checkpoint_row = _in_slot & (checkpoints.c.key == _param("key"))


def _linking(count: int, kinds: int) -> sa.Select[Any]:
    wanted = [links.c.target.in_(_items(count)), links.c.position <= _param("upto")]
    wanted += [links.c.kind.in_(_items(kinds, "kind"))] if kinds else []
    if count == 1:  # A join is quicker, but would repeat a row for each of several targets.
        return _rows.join_from(links, ops, ops.c.position == links.c.position).where(*wanted)
    return _rows.where(ops.c.position.in_(sa.select(links.c.position).where(*wanted)))


def _between(column: sa.Column[bytes]) -> sa.ColumnElement[bool]:
    return column.between(_param("low"), _param("high"))


def _count_between(column: sa.Column[bytes]) -> ClauseElement:
    capped = sa.select(column).where(_between(column)).limit(_param("limit"))
    return sa.select(sa.func.count()).select_from(capped.subquery())


def _zero_is_null(name: str) -> sa.ColumnElement[Any]:
    return sa.func.nullif(_param(name), sa.literal_column("0"))


# Statements that take a list are built for its length.
STATEMENTS: dict[str, Callable[..., ClauseElement]] = {
    "log": lambda: sa.select(log),
    "create_log": lambda: log.insert(),
    "head": lambda: sa.select(sa.select(sa.func.max(ops.c.position)).scalar_subquery(), log.c.generation),
    "new_generation": lambda: log.update().values(generation=log.c.generation + sa.literal_column("1")),
    "scrubbed": lambda: log.update().values(scrubbed=_param("done")),
    "last_row": lambda: _rows.order_by(ops.c.position.desc()).limit(sa.literal_column("1")),
    "glance": lambda: (
        _rows.add_columns(
            _linked_to, sa.select(sa.func.max(_other.c.position)).scalar_subquery(), log.c.generation
        )
        .select_from(log.outerjoin(ops, (ops.c.topic == _param("topic")) & _alive))
        .limit(sa.literal_column("2"))
    ),
    "row_at": lambda: _rows.where(ops.c.position == _param("at")),
    "rows": lambda count: _rows.where(ops.c.id.in_(_items(count))),
    "ops_between": lambda: sa.select(*(ops.c[name] for name in Op.__struct_fields__)).where(
        _between(ops.c.id)
    ),
    "ids_between": lambda: _count_between(ops.c.id),
    "links_between": lambda: _count_between(links.c.target),
    "positions": lambda count: sa.select(ops.c.id, ops.c.position).where(ops.c.id.in_(_items(count))),
    "outline": lambda: _outlines.where(_in_range).order_by(ops.c.position),
    "tangled": lambda: _outlines.where(_in_range, ~ops.c.plain | (_has_topic & (_shares_topic | _linked_to))),
    # Claims are nearly all of a log, and counting them apart saves sorting them.
    "counts": lambda: sa.union_all(
        sa.select(_claim, *_counts).where(_in_range, ~_not_claim),
        sa.select(ops.c.kind, *_counts).where(_in_range, _not_claim).group_by(ops.c.kind),
    ),
    "on_topics": lambda count: _rows.where(ops.c.topic.in_(_items(count)), _alive),
    "on_topics_of_kind": lambda count: _rows.where(ops.c.topic.in_(_items(count)), _alive, _of_kind),
    "topics": lambda: _topics.limit(_param("limit")),
    "topics_of_kind": lambda: _topics.where(_of_kind).limit(_param("limit")),
    "linking": _linking,
    "live_linking": lambda count, kinds: _linking(count, kinds).where(_alive),
    "next_topicless_kind": lambda: (
        sa.select(ops.c.kind).where(~_has_topic, ops.c.kind > _param("after")).order_by(ops.c.kind).limit(1)
    ),
    "topicless": lambda: (
        _outlines.where(~_has_topic, ops.c.kind == _param("kind"), ops.c.position > _param("after"))
        .order_by(ops.c.position)
        .limit(_param("limit"))
    ),
    "dead_claims": lambda: sa.select(ops.c.position, ops.c.id, _size).where(
        sa.text(IS_DEAD_CLAIM), ops.c.ended_at <= _param("upto")
    ),
    "links": lambda: (
        sa.select(links)
        .where(sa.tuple_(*links.c) > sa.tuple_(*_items(3)))
        .order_by(*links.c)
        .limit(_param("limit"))
    ),
    "with_idempotency": lambda: _rows.where(ops.c.idempotency == _param("hash")).order_by(ops.c.position),
    "ids": lambda: (
        sa.select(ops.c.id)
        .where(ops.c.id >= _param("low"), ops.c.id < _param("high"))
        .order_by(ops.c.id)
        .limit(_param("limit"))
    ),
    "last_id": lambda: (
        sa.select(ops.c.id).where(ops.c.id < _param("before")).order_by(ops.c.id.desc()).limit(1)
    ),
    "add_row": lambda: ops.insert(),
    "add_row_zero_is_null": lambda: ops.insert().values(
        {
            name: _zero_is_null(name) if name in ("idempotency", "signature") else _param(name)
            for name in Row._fields
        }
    ),
    "add_link": lambda: links.insert(),
    "end": lambda: ops.update().values(ended_at=_param("at")).where(ops.c.id == _param("op")),
    "strip": lambda: ops.update().values(topic=sa.null(), body=sa.null()).where(ops.c.id == _param("op")),
    "rows_of_kinds": lambda count: (
        _rows.where(ops.c.kind.in_(_items(count)), ops.c.position > _param("after"))
        .order_by(ops.c.position)
        .limit(_param("limit"))
    ),
    "reindex": lambda: (
        ops.update()
        .values(topic=_param("new_topic"), plain=_param("new_plain"), body=_param("new_body"))
        .where(ops.c.id == _param("op"))
    ),
    "notes": lambda: (
        sa.select(notes.c.key, notes.c.value)
        .where(notes.c.space == _param("space"), notes.c.key >= _param("start"))
        .order_by(notes.c.key)
        .limit(_param("limit"))
    ),
    "add_note": lambda: notes.insert(),
    "drop_note": lambda: notes.delete().where(_is_note),
    "checkpoint": lambda: sa.select(checkpoints.c.key, checkpoints.c.value).where(_in_slot),
    "checkpoint_row": lambda: sa.select(checkpoints.c.key, checkpoints.c.value).where(_is_checkpoint_row),
    "add_checkpoint_row": lambda: checkpoints.insert(),
    "drop_checkpoint_row": lambda: checkpoints.delete().where(_is_checkpoint_row),
    "drop_checkpoint": lambda: checkpoints.delete().where(_in_slot),
    "drop_checkpoints": lambda: checkpoints.delete(),
    "drop_checkpoints_outside": lambda: checkpoints.delete().where(
        (checkpoints.c.slot < _param("low")) | (checkpoints.c.slot >= _param("high"))
    ),
}


@cache
def _dialect(name: str) -> sa.Dialect:
    style = "qmark" if name == "sqlite" else "format"
    return sa.make_url(f"{name}://").get_dialect()(paramstyle=style)  # type: ignore[call-arg]


@cache
def compiled(dialect: str, statement: str, *sizes: int) -> tuple[str, tuple[Any, ...]]:
    """Return a statement's SQL, and the constants that follow the caller's parameters.

    Parameters go by position, in the order in which the statement above names them.
    """
    result: Any = STATEMENTS[statement](*sizes).compile(dialect=_dialect(dialect))
    defaults = (result.binds[name].value for name in result.positiontup)
    return result.string, tuple(value for value in defaults if value is not None)


def definitions(dialect: str) -> list[str]:
    """Return the SQL that makes the tables in their first form. Only a migration changes them."""
    tables = metadata.sorted_tables
    indexes = sorted(
        (index for table in tables for index in table.indexes), key=lambda index: str(index.name)
    )
    elements: list[Any] = [*map(sa.schema.CreateTable, tables), *map(sa.schema.CreateIndex, indexes)]
    return [str(element.compile(dialect=_dialect(dialect))) for element in elements]
