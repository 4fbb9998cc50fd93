"""The tables. Times are seconds since 1970, UTC.

A change here needs a migration in `migrations/versions`; a test compares the two.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    and_,
    literal_column,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _required(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _ref(table: str, name: str = "", nullable: bool = False, **options: Any) -> Column[int]:
    return Column(name or f"{table}_id", Integer, ForeignKey(f"{table}.id"), nullable=nullable, **options)


def _flags(*names: str) -> list[Column[Any]]:
    return [_required(name, Boolean, default=False) for name in names]


def _labels() -> Column[int]:
    return _ref("label_set", "labels_id")


def _created() -> Column[float]:
    return _required("created", Double)


def _from_import() -> Column[int]:
    return _ref("book_import", "import_id", nullable=True)


def _partial_index(name: str, condition: ColumnElement[bool], *columns: Column[Any]) -> Index:
    """A query uses it only if it repeats the condition."""
    return Index(f"ix_{name}", *columns, sqlite_where=condition, postgresql_where=condition)


# Accounts, which all projects share.

person = Table(
    "person",
    metadata,
    _id(),
    _required("name"),
    _required("name_key", unique=True),
    Column("password_hash", Text),  # none until an invitation is taken up, and for people known only from an import
    _required("active", Boolean, default=True),
    _created(),
)

token = Table(
    "token",
    metadata,
    Column("hash", Text, primary_key=True),
    _required("kind"),  # session, password or setup
    _ref("person", nullable=True, index=True),
    _required("expires", Double),
)

api_token = Table(
    "api_token",
    metadata,
    _id(),
    _ref("person", index=True),
    _required("name"),
    _required("hash", unique=True),
    _created(),
    Column("last_used", Double),
)

# Failed sign-ins.
failure = Table(
    "failure", metadata, _id(), _required("name_key"), _required("address"), _required("created", Double, index=True)
)

# Projects.

project = Table(
    "project",
    metadata,
    _id(),
    _required("name"),
    _required("name_key", unique=True),
    _required("changes", Integer, default=0),  # counts the writes that final labels and agreement depend on
    _created(),
)

member = Table(
    "member",
    metadata,
    _ref("project", primary_key=True),
    _ref("person", primary_key=True, index=True),
    _required("role"),
)

setting = Table(
    "setting",
    metadata,
    _ref("project", primary_key=True),
    Column("key", Text, primary_key=True),
    _required("value", JSON),
)


def _versions(name: str) -> Table:
    version = Column("id", Integer, primary_key=True, autoincrement=False)  # from 1 in each project
    return Table(name, metadata, _ref("project", primary_key=True), version, _required("text"), _created())


taxonomy, guideline = _versions("taxonomy"), _versions("guideline")

# Each distinct set of labels, in the form that `annotation.projects.labels` describes. Moving or merging a node rewrites
# these rows, and so everything that refers to them follows.
label_set = Table(
    "label_set",
    metadata,
    _id(),
    _ref("project"),
    _required("category"),
    _required("genres"),
    Column("digest", Text),  # of the two above; none once they were rewritten, so that no new answer shares the row
    Column("original", Text),  # the category and the genres before the first rewriting, joined by "|"
    UniqueConstraint("project_id", "digest"),
)

# An admin's choice of the shipped model's labels that stand for a node of the project's own taxonomy.
node_mapping = Table(
    "node_mapping",
    metadata,
    _ref("project", primary_key=True),
    Column("node", Text, primary_key=True),  # its ids from the category down, joined by tabs
    _required("shipped", JSON),  # a list of the shipped taxonomy's nodes, each a list of ids
)

job = Table(
    "job",
    metadata,
    _id(),
    _ref("project", index=True),
    _required("kind"),
    _required("status"),  # running, done, failed or cancelled
    _required("stage", default="Starting"),
    _required("share", Double, default=0),
    _required("result", JSON, default=dict),
    _created(),
)

# Books, and where they came from.

book_import = Table(
    "book_import",
    metadata,
    _id(),
    _ref("project", index=True),
    _ref("person", nullable=True),  # none from the command line
    _required("file"),
    _required("original", default=""),  # the file's copy in the originals folder, or ""
    _required("columns", JSON, default=dict),  # the columns that were chosen for it, by field
    _required("counts", JSON, default=dict),
    _created(),
    Column("undone", Double),
)

# The columns that were last chosen for files with the same headers.
column_mapping = Table(
    "column_mapping",
    metadata,
    _ref("project", primary_key=True),
    Column("headers", Text, primary_key=True),  # a digest
    _required("columns", JSON),
)

book = Table(
    "book",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # numbered by the importer, across all projects
    _ref("project"),
    _ref("book_import", "import_id"),  # the one that added it
    _required("record_id"),  # the catalogue's own, or one made from the content
    _required("title"),
    _required("authors", JSON),
    _required("publisher"),
    _required("isbn"),
    _required("blurb"),
    _required("cover"),  # a file's name in the covers folder, or ""
    _required("language", default=""),
    _required("audience", default=""),
    _required("known_category", default=""),
    _required("title_key"),  # by which a row without an id, or a duplicate, is found
    _required("words"),  # its words in the search index, each after a space
    _required("held_out", Boolean),  # fixed when the book is added
    _required("revision", Integer, default=1),
    _required("rank", Double, default=0),  # the queue's order
    _required("answers", Integer, default=0),  # people with a current answer, in any round, without gold checks
    _required("taken", Integer, default=0),  # current answers plus active leases outside rounds
    *_flags("ruled", "gold"),
    *_flags("settled"),  # by the model, so that people do not get it
    *_flags("reserved"),  # by an open round, so that only that round hands it out
    *_flags("removed", "erased"),
    _ref("book", "merged_into", nullable=True),
    _created(),
    Index(None, "project_id", "removed", "id"),
    Index(None, "project_id", "record_id"),
    Index(None, "project_id", "title_key"),
    Index(None, "project_id", "isbn"),
    Index(None, "project_id", "removed", "answers", "id"),
)
IN_QUEUE = and_(*(book.c[flag] == False for flag in ("ruled", "settled", "reserved", "removed")))
_partial_index("book_queue", IN_QUEUE, book.c.project_id, book.c.removed, book.c.taken, book.c.rank, book.c.id)
NO_COVER = book.c.cover == literal_column("''")
_partial_index("book_no_cover", NO_COVER, book.c.project_id, book.c.removed, book.c.cover, book.c.id)
for _flag in ("ruled", "gold", "settled"):
    _partial_index(f"book_{_flag}", book.c[_flag] == True, book.c.project_id, book.c.removed, book.c[_flag], book.c.id)

# Each change to a book's fields, with their values before and after.
revision = Table(
    "revision",
    metadata,
    _id(),
    _ref("book", index=True),
    _ref("book_import", "import_id", nullable=True, index=True),
    _ref("person", nullable=True),
    _required("before", JSON),
    _required("after", JSON),
    _created(),
)

# Which book each record of an imported file is.
source_record = Table(
    "source_record",
    metadata,
    _ref("book_import", "import_id", primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),  # among the file's records, from 1
    _ref("book"),
    _required("describes", Boolean),  # false for a row of an export, a cover alone, or a few fields for a known id
    sqlite_with_rowid=False,
)

# The search index. It has no foreign keys, whose checks would slow imports down.
word = Table(
    "word",
    metadata,
    Column("project_id", Integer, primary_key=True, autoincrement=False),
    Column("word", String(40).with_variant(String(40, collation="C"), "postgresql"), primary_key=True),
    Column("book_id", Integer, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

# Labelling.

NO_ROUND = 0  # the `round_id` of work from the project's ordinary queue
OTHER_ROUND = -1  # that of an imported skip which, being in another round than the person's answer, did not withdraw it

labelling_round = Table(
    "labelling_round",
    metadata,
    _id(),
    _ref("project", index=True),
    _required("name"),
    _required("selection", JSON, default=dict),  # how its books were chosen
    _required("answers_per_book", Integer),
    _required("guideline_id", Integer),
    _created(),
    Column("closed", Double),
    Column("figures", JSON),  # its agreement when it was closed
)

round_member = Table(
    "round_member", metadata, _ref("labelling_round", "round_id", primary_key=True), _ref("person", primary_key=True)
)

round_book = Table(
    "round_book",
    metadata,
    _ref("labelling_round", "round_id", primary_key=True),
    _ref("book", primary_key=True, index=True),
    _required("rank", Double, default=0),
    _required("answers", Integer, default=0),  # in this round
    _required("taken", Integer, default=0),  # those answers plus the round's active leases
    Index(None, "round_id", "taken", "rank", "book_id"),
)

suggestion = Table(
    "suggestion",
    metadata,
    _id(),
    _ref("project"),
    _ref("book"),
    _required("model"),
    _labels(),
    _required("usefulness", Double),
    Column("confidence", Double),
    Column("estimated", Boolean),  # false where the confidence is calibrated and current; only then may it settle
    _from_import(),  # of a predictions file
    UniqueConstraint("book_id", "model"),
    Index(None, "project_id", "model", "confidence"),
)

# The labels of a book that the model was sure of. An `audit` book goes to people all the same, without them.
settlement = Table(
    "settlement",
    metadata,
    _ref("book", primary_key=True),
    _ref("project"),
    _required("model"),
    _labels(),
    _required("confidence", Double),
    Column("precision", Double),  # the one that the admin asked for; none if the labels came from an export
    *_flags("audit"),
    _from_import(),
    _created(),
    Index(None, "project_id", "audit"),
)

# Triggers refuse to change an answer or a ruling, except for its book in a merge, and to delete one, unless it was
# imported or its book is erased.
answer = Table(
    "answer",
    metadata,
    _id(),
    _ref("book"),
    _ref("person"),
    _required("round_id", Integer, default=NO_ROUND),
    _required("key"),  # chosen by the sender, so that a repeated save is stored once
    _required("kind"),  # label, refer or skip
    _labels(),
    _required("note"),
    *_flags("bad_cover", "bad_text", "suggestion_shown", "blind", "gold_check"),
    _required("seconds", Double),
    _required("taxonomy_id", Integer),
    _required("guideline_id", Integer),
    _from_import(),
    _created(),
    UniqueConstraint("book_id", "person_id", "key"),
)

# Its answer ids have no foreign keys: deleting an answer would read the whole table for each.
assignment = Table(
    "assignment",
    metadata,
    _ref("book", primary_key=True),
    _ref("person", primary_key=True),
    Column("round_id", Integer, primary_key=True, autoincrement=False, default=NO_ROUND),
    _ref("project"),
    _required("state"),  # leased or expired; once answered, the kind of the current answer
    _required("expires", Double),
    *_flags("gold_check"),
    *_flags("superseded"),  # the person has answered the book in another round since
    Column("suggestion_id", Integer),
    Column("answer_id", Integer),
    Column("blind_answer_id", Integer),
    Index(None, "state", "expires"),
    Index(None, "project_id", "person_id", "state", "answer_id"),
    sqlite_with_rowid=False,
)

# Who has seen other people's or the model's labels for which book.
exposure = Table("exposure", metadata, _ref("book", primary_key=True), _ref("person", primary_key=True))

ruling = Table(
    "ruling",
    metadata,
    _id(),
    _ref("book", index=True),
    _ref("person"),
    _labels(),
    _required("note"),
    *_flags("gold"),
    _from_import(),
    _created(),
)

imported = Table(
    "imported", metadata, _id(), _ref("book", index=True), _labels(), _required("source"), _from_import(), _created()
)

# Derived tables.

# From answers, rulings, imported labels and settlements, by `annotation.consensus.final`.
final = Table(
    "final",
    metadata,
    _ref("book", primary_key=True),
    _ref("project"),
    _labels(),
    _required("source"),  # ruling, consensus, imported, model, or referred (which has no labels)
    _required("confidence", Double),
    _required("dispute", Double),
    *_flags("bad_cover", "bad_text"),
    Column("review_rank", Double),  # the order of the disputed books; none for the others
    Index(None, "labels_id", "book_id"),
    Index(None, "project_id", "review_rank", "book_id"),
)

# Books whose row in `final` is out of date, each with the project's `changes` at the time.
stale = Table(
    "stale",
    metadata,
    _ref("project", primary_key=True),
    _ref("book", primary_key=True),
    _required("change", Integer),
    sqlite_with_rowid=False,
)

# Final labels that the model contradicts. A row goes when they change, or are ruled on.
doubt = Table(
    "doubt",
    metadata,
    _ref("book", primary_key=True),
    _ref("project"),
    _labels(),  # the final labels that are doubted
    _required("reason"),
    _required("strength", Double),
    Index(None, "project_id", "strength"),
)

# Numbers of books, kept by triggers. Of `book`: removed, else ruled, else settled, else open, each by its `answers`.
# Of `final`: disputed. Of `doubt`: doubted.
tally = Table(
    "tally",
    metadata,
    _ref("project", primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("answers", Integer, primary_key=True, autoincrement=False),
    _required("books", Integer),
    sqlite_with_rowid=False,
)
