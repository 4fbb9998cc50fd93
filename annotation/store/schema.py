"""The tables. Times are seconds since 1970, UTC. `genres` is genre ids joined by "|".

A change here needs a migration in `migrations/versions`; a test compares the two.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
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


def _labels() -> list[Column[Any]]:
    return [_required("category"), _required("genres")]


def _flags(*names: str) -> list[Column[Any]]:
    return [_required(name, Boolean, default=False) for name in names]


setting = Table("setting", metadata, Column("key", Text, primary_key=True), _required("value", JSON))

taxonomy = Table("taxonomy", metadata, _id(), _required("text"), _required("created", Double))

guideline = Table("guideline", metadata, _id(), _required("text"), _required("created", Double))

person = Table(
    "person",
    metadata,
    _id(),
    _required("name"),
    _required("name_key", unique=True),
    _required("role"),
    Column("password_hash", Text),  # none until an invitation is taken up, and for people known only from an import
    _required("active", Boolean, default=True),
    _required("created", Double),
)

token = Table(
    "token",
    metadata,
    Column("hash", Text, primary_key=True),
    _required("kind"),  # session, password or setup
    _ref("person", nullable=True, index=True),
    _required("expires", Double),
)

# Failed sign-ins.
failure = Table(
    "failure", metadata, _id(), _required("name_key"), _required("address"), _required("created", Double, index=True)
)

book = Table(
    "book",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # numbered by the importer, without gaps
    _required("record_id"),  # the catalogue's own, or one made from the content
    _required("content", index=True),  # a digest of the text fields
    _required("title"),
    _required("authors", JSON),
    _required("publisher"),
    _required("isbn"),
    _required("blurb"),
    _required("cover", index=True),  # a file's name in the covers folder, or ""
    _required("source"),
    _required("rank", Double, default=0),  # the queue's order
    _required("answers", Integer, default=0, index=True),  # current answers, without gold checks
    _required("taken", Integer, default=0),  # current answers plus active leases
    *_flags("ruled", "gold"),
    _required("created", Double),
    Index(None, "ruled", "taken", "rank", "id"),
    Index(None, "gold"),
)

# The search index.
word = Table(
    "word",
    metadata,
    Column("word", String(40).with_variant(String(40, collation="C"), "postgresql"), primary_key=True),
    _ref("book", primary_key=True),
    Index(None, "book_id", "word"),
    sqlite_with_rowid=False,
)

suggestion = Table(
    "suggestion",
    metadata,
    _id(),
    _ref("book"),
    _required("model"),
    *_labels(),
    _required("usefulness", Double),
    UniqueConstraint("book_id", "model"),
)

answer = Table(
    "answer",
    metadata,
    _id(),
    _ref("book", index=True),
    _ref("person"),
    _required("key"),  # chosen by the sender, so that a repeated save is stored once
    _required("kind"),  # label, refer or skip
    *_labels(),
    _required("note"),
    *_flags("bad_cover", "bad_text", "suggestion_shown", "blind", "gold_check"),
    _required("seconds", Double),
    _ref("taxonomy"),
    _ref("guideline"),
    _required("created", Double),
    UniqueConstraint("person_id", "key"),
)

assignment = Table(
    "assignment",
    metadata,
    _ref("book", primary_key=True),
    _ref("person", primary_key=True),
    _required("state"),  # leased or expired; once answered, the kind of the current answer
    _required("expires", Double),
    *_flags("gold_check"),
    _ref("suggestion", nullable=True),
    _ref("answer", nullable=True),
    _ref("answer", "blind_answer_id", nullable=True),
    Index(None, "state", "expires"),
    Index(None, "person_id", "state", "answer_id"),
)

# Who has seen other people's or the model's labels for which book.
exposure = Table("exposure", metadata, _ref("book", primary_key=True), _ref("person", primary_key=True))

ruling = Table(
    "ruling",
    metadata,
    _id(),
    _ref("book", index=True),
    _ref("person"),
    *_labels(),
    _required("note"),
    *_flags("gold"),
    _required("created", Double),
)

imported = Table(
    "imported", metadata, _id(), _ref("book", index=True), *_labels(), _required("source"), _required("created", Double)
)

# Derived from answers, rulings and imported labels by `annotation.consensus.final`.
final = Table(
    "final",
    metadata,
    _ref("book", primary_key=True),
    *_labels(),
    _required("source"),  # ruling, consensus, imported, or referred (which has no labels)
    _required("confidence", Double),
    _required("dispute", Double, index=True),
    *_flags("bad_cover", "bad_text"),
)

# Final labels that the model contradicts.
doubt = Table(
    "doubt",
    metadata,
    _ref("book", primary_key=True),
    *_labels(),  # the final labels that are doubted
    _required("reason"),
    _required("strength", Double),
)

job = Table(
    "job",
    metadata,
    _id(),
    _required("kind"),
    _required("status"),  # running, done, failed or cancelled
    _required("stage", default="Starting"),
    _required("share", Double, default=0),
    _required("result", JSON, default=dict),
    _required("created", Double),
)
