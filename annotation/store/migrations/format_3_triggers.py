"""The triggers of format 3: answers and rulings stay as they were given, and `tally` follows the tables that it counts."""

import sqlalchemy as sa
from alembic import op

_BOOK_KIND = (
    "CASE WHEN {0}.removed THEN 'removed' WHEN {0}.ruled THEN 'ruled' WHEN {0}.settled THEN 'settled' ELSE 'open' END"
)
# For each table: a row's kind and number of answers, whether it counts, and the columns that those depend on.
_COUNTED = {
    "book": (f"{_BOOK_KIND}, {{0}}.answers", "true", "removed, ruled, settled, answers"),
    "final": ("'disputed', 0", "{0}.review_rank IS NOT NULL", "review_rank"),
    "doubt": ("'doubted', 0", "true", "project_id"),
}
_ROWS = {"insert": [("new", 1)], "delete": [("old", -1)], "update": [("old", -1), ("new", 1)]}
_PROTECTED = "old.import_id IS NULL AND NOT (SELECT erased FROM book WHERE book.id = old.book_id)"
_ADD = (
    "INSERT INTO tally {} ON CONFLICT (project_id, kind, answers) DO UPDATE SET books = tally.books + excluded.books;"
)


def create_triggers() -> None:
    db = op.get_bind()
    is_sqlite = db.dialect.name == "sqlite"
    if not is_sqlite:  # the condition of a PostgreSQL trigger cannot have a subquery
        check = f"IF {_PROTECTED} THEN RAISE 'append-only' USING ERRCODE = 'restrict_violation'; END IF; RETURN old;"
        op.execute(f"CREATE FUNCTION refuse_deletion() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {check} END $$")
    for table in ("answer", "ruling"):
        fixed = ", ".join(f'"{c["name"]}"' for c in sa.inspect(db).get_columns(table) if c["name"] != "book_id")
        refuse = "BEGIN SELECT RAISE(ABORT, 'append-only'); END" if is_sqlite else "EXECUTE FUNCTION refuse()"
        op.execute(f"CREATE TRIGGER {table}_update BEFORE UPDATE OF {fixed} ON {table} FOR EACH ROW {refuse}")
        guard = f"WHEN ({_PROTECTED}) {refuse}" if is_sqlite else "EXECUTE FUNCTION refuse_deletion()"
        op.execute(f"CREATE TRIGGER {table}_delete BEFORE DELETE ON {table} FOR EACH ROW {guard}")
    for table in _COUNTED:
        for action in _ROWS:
            (_count_by_row if is_sqlite else _count_by_statement)(table, action)


def _count_by_row(table: str, action: str) -> None:
    key, counts, columns = _COUNTED[table]
    body = "".join(
        _ADD.format(f"SELECT {row}.project_id, {key.format(row)}, {change} WHERE {counts.format(row)}")
        for row, change in _ROWS[action]
    )
    event = f"update OF {columns}" if action == "update" else action
    op.execute(f"CREATE TRIGGER {table}_tally_{action} AFTER {event} ON {table} BEGIN {body} END")


def _count_by_statement(table: str, action: str) -> None:
    """In PostgreSQL, each further update of one row in a transaction is slower than the last."""
    key, counts, _ = _COUNTED[table]
    changes = " UNION ALL ".join(
        f"SELECT project_id, {key.format('r')}, {change} FROM {row}_rows r WHERE {counts.format('r')}"
        for row, change in _ROWS[action]
    )
    body = _ADD.format(f"SELECT p, k, a, sum(n) FROM ({changes}) c (p, k, a, n) GROUP BY p, k, a HAVING sum(n) != 0")
    name, tables = f"{table}_tally_{action}", " ".join(f"{row} TABLE AS {row}_rows" for row, _ in _ROWS[action])
    op.execute(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$")
    op.execute(f"CREATE TRIGGER {name} AFTER {action} ON {table} REFERENCING {tables} EXECUTE FUNCTION {name}()")
