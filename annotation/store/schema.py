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


def _needed(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _ref(table: str, name: str = "", nullable: bool = False, **options: Any) -> Column[int]:
    return Column(name or f"{table}_id", Integer, ForeignKey(f"{table}.id"), nullable=nullable, **options)


def _labels() -> list[Column[Any]]:
    return [_needed("category"), _needed("genres")]


def _flags(*names: str) -> list[Column[Any]]:
    return [_needed(name, Boolean, default=False) for name in names]


setting = Table("setting", metadata, Column("key", Text, primary_key=True), _needed("value", JSON))

taxonomy = Table("taxonomy", metadata, _id(), _needed("text"), _needed("created", Double))

guideline = Table("guideline", metadata, _id(), _needed("text"), _needed("created", Double))

person = Table(
    "person",
    metadata,
    _id(),
    _needed("name"),
    _needed("name_key", unique=True),
    _needed("role"),
    Column("password_hash", Text),  # none until an invitation is taken up, and for people known only from an import
    _needed("active", Boolean, default=True),
    _needed("created", Double),
)

token = Table(
    "token",
    metadata,
    Column("hash", Text, primary_key=True),
    _needed("kind"),  # session, password or setup
    _ref("person", nullable=True, index=True),
    _needed("expires", Double),
)

failure = Table(
    "failure", metadata, _id(), _needed("name_key"), _needed("address"), _needed("created", Double, index=True)
)

book = Table(
    "book",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # numbered by the importer, without gaps
    _needed("record_id"),  # the catalogue's own, or one made from the content
    _needed("content", index=True),  # a digest of the text fields
    _needed("title"),
    _needed("authors", JSON),
    _needed("publisher"),
    _needed("isbn"),
    _needed("blurb"),
    _needed("cover", index=True),  # a file's name in the covers folder, or ""
    _needed("source"),
    _needed("rank", Double, default=0),  # the queue's order
    _needed("answers", Integer, default=0, index=True),  # current answers, gold checks aside
    _needed("taken", Integer, default=0),  # those, and leases
    *_flags("ruled", "gold"),
    _needed("created", Double),
    Index(None, "ruled", "taken", "rank", "id"),
    Index(None, "gold"),
)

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
    _needed("model"),
    *_labels(),
    _needed("usefulness", Double),
    UniqueConstraint("book_id", "model"),
)

answer = Table(
    "answer",
    metadata,
    _id(),
    _ref("book", index=True),
    _ref("person"),
    _needed("key"),  # chosen by the sender, so that a repeated save is stored once
    _needed("kind"),  # label, refer or skip
    *_labels(),
    _needed("note"),
    *_flags("bad_cover", "bad_text", "suggestion_shown", "blind", "gold_check"),
    _needed("seconds", Double),
    _ref("taxonomy"),
    _ref("guideline"),
    _needed("created", Double),
    UniqueConstraint("person_id", "key"),
)

assignment = Table(
    "assignment",
    metadata,
    _ref("book", primary_key=True),
    _ref("person", primary_key=True),
    _needed("state"),  # leased or expired; then the kind of the current answer
    _needed("expires", Double),
    *_flags("gold_check"),
    _ref("suggestion", nullable=True),
    _ref("answer", nullable=True),
    _ref("answer", "blind_answer_id", nullable=True),
    Index(None, "state", "expires"),
    Index(None, "person_id", "state", "answer_id"),
)

exposure = Table("exposure", metadata, _ref("book", primary_key=True), _ref("person", primary_key=True))

ruling = Table(
    "ruling",
    metadata,
    _id(),
    _ref("book", index=True),
    _ref("person"),
    *_labels(),
    _needed("note"),
    *_flags("gold"),
    _needed("created", Double),
)

imported = Table(
    "imported", metadata, _id(), _ref("book", index=True), *_labels(), _needed("source"), _needed("created", Double)
)

# Derived from answers, rulings and imported labels by `annotation.consensus.final`.
final = Table(
    "final",
    metadata,
    _ref("book", primary_key=True),
    *_labels(),
    _needed("source"),  # ruling, consensus, imported, or referred (which has no labels)
    _needed("confidence", Double),
    _needed("dispute", Double, index=True),
    *_flags("bad_cover", "bad_text"),
)

doubt = Table(
    "doubt",
    metadata,
    _ref("book", primary_key=True),
    *_labels(),  # the final labels that are doubted
    _needed("reason"),
    _needed("strength", Double),
)

job = Table(
    "job",
    metadata,
    _id(),
    _needed("kind"),
    _needed("status"),  # running, done, failed or cancelled
    _needed("stage", default="Starting"),
    _needed("share", Double, default=0),
    _needed("result", JSON, default=dict),
    _needed("created", Double),
)
