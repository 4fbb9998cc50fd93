"""Indexes for searches with common words, and for finding the books without a cover."""

from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_index("ix_word_book_id_word", "word", ["book_id", "word"])
    op.create_index("ix_book_cover", "book", ["cover"])
