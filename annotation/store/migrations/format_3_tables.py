"""The tables that format 3 makes anew."""

import sqlalchemy as sa
from alembic import op


def create_tables() -> None:
    op.create_table(
        "project",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("name_key", sa.Text(), nullable=False),
        sa.Column("changes", sa.Integer(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_project")),
        sa.UniqueConstraint("name_key", name=op.f("uq_project_name_key")),
    )
    op.create_table(
        "word",
        sa.Column("project_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column(
            "word", sa.String(length=40).with_variant(sa.String(length=40, collation="C"), "postgresql"), nullable=False
        ),
        sa.Column("book_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("project_id", "word", "book_id", name=op.f("pk_word")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "api_token",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("last_used", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_api_token_person_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_api_token")),
        sa.UniqueConstraint("hash", name=op.f("uq_api_token_hash")),
    )
    op.create_index(op.f("ix_api_token_person_id"), "api_token", ["person_id"])
    op.create_table(
        "book_import",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=True),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("original", sa.Text(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("undone", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_book_import_person_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_book_import_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_book_import")),
    )
    op.create_index(op.f("ix_book_import_project_id"), "book_import", ["project_id"])
    op.create_table(
        "column_mapping",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("headers", sa.Text(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_column_mapping_project_id")),
        sa.PrimaryKeyConstraint("project_id", "headers", name=op.f("pk_column_mapping")),
    )
    op.create_table(
        "guideline",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_guideline_project_id")),
        sa.PrimaryKeyConstraint("project_id", "id", name=op.f("pk_guideline")),
    )
    op.create_table(
        "job",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_job_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_job")),
    )
    op.create_index(op.f("ix_job_project_id"), "job", ["project_id"])
    op.create_table(
        "label_set",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.Column("genres", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("original", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_label_set_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_label_set")),
        sa.UniqueConstraint("project_id", "digest", name=op.f("uq_label_set_project_id_digest")),
    )
    op.create_table(
        "labelling_round",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("selection", sa.JSON(), nullable=False),
        sa.Column("answers_per_book", sa.Integer(), nullable=False),
        sa.Column("guideline_id", sa.Integer(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("closed", sa.Double(), nullable=True),
        sa.Column("figures", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_labelling_round_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_labelling_round")),
    )
    op.create_index(op.f("ix_labelling_round_project_id"), "labelling_round", ["project_id"])
    op.create_table(
        "member",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_member_person_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_member_project_id")),
        sa.PrimaryKeyConstraint("project_id", "person_id", name=op.f("pk_member")),
    )
    op.create_index(op.f("ix_member_person_id"), "member", ["person_id"])
    op.create_table(
        "node_mapping",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("shipped", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_node_mapping_project_id")),
        sa.PrimaryKeyConstraint("project_id", "node", name=op.f("pk_node_mapping")),
    )
    op.create_table(
        "setting",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_setting_project_id")),
        sa.PrimaryKeyConstraint("project_id", "key", name=op.f("pk_setting")),
    )
    op.create_table(
        "tally",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("answers", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("books", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_tally_project_id")),
        sa.PrimaryKeyConstraint("project_id", "kind", "answers", name=op.f("pk_tally")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "taxonomy",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_taxonomy_project_id")),
        sa.PrimaryKeyConstraint("project_id", "id", name=op.f("pk_taxonomy")),
    )
    op.create_table(
        "book",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=False),
        sa.Column("record_id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("authors", sa.JSON(), nullable=False),
        sa.Column("publisher", sa.Text(), nullable=False),
        sa.Column("isbn", sa.Text(), nullable=False),
        sa.Column("blurb", sa.Text(), nullable=False),
        sa.Column("cover", sa.Text(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("audience", sa.Text(), nullable=False),
        sa.Column("known_category", sa.Text(), nullable=False),
        sa.Column("title_key", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("held_out", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Double(), nullable=False),
        sa.Column("answers", sa.Integer(), nullable=False),
        sa.Column("taken", sa.Integer(), nullable=False),
        sa.Column("ruled", sa.Boolean(), nullable=False),
        sa.Column("gold", sa.Boolean(), nullable=False),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.Column("reserved", sa.Boolean(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("erased", sa.Boolean(), nullable=False),
        sa.Column("merged_into", sa.Integer(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_book_import_id")),
        sa.ForeignKeyConstraint(["merged_into"], ["book.id"], name=op.f("fk_book_merged_into")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_book_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_book")),
    )
    op.create_index(
        "ix_book_gold",
        "book",
        ["project_id", "removed", "gold", "id"],
        sqlite_where=sa.text("gold = 1"),
        postgresql_where=sa.text("gold = true"),
    )
    op.create_index(
        "ix_book_no_cover",
        "book",
        ["project_id", "removed", "cover", "id"],
        sqlite_where=sa.text("cover = ''"),
        postgresql_where=sa.text("cover = ''"),
    )
    op.create_index(op.f("ix_book_project_id_isbn"), "book", ["project_id", "isbn"])
    op.create_index(op.f("ix_book_project_id_record_id"), "book", ["project_id", "record_id"])
    op.create_index(op.f("ix_book_project_id_removed_answers_id"), "book", ["project_id", "removed", "answers", "id"])
    op.create_index(op.f("ix_book_project_id_removed_id"), "book", ["project_id", "removed", "id"])
    op.create_index(op.f("ix_book_project_id_title_key"), "book", ["project_id", "title_key"])
    op.create_index(
        "ix_book_queue",
        "book",
        ["project_id", "removed", "taken", "rank", "id"],
        sqlite_where=sa.text("ruled = 0 AND settled = 0 AND reserved = 0 AND removed = 0"),
        postgresql_where=sa.text("ruled = false AND settled = false AND reserved = false AND removed = false"),
    )
    op.create_index(
        "ix_book_ruled",
        "book",
        ["project_id", "removed", "ruled", "id"],
        sqlite_where=sa.text("ruled = 1"),
        postgresql_where=sa.text("ruled = true"),
    )
    op.create_index(
        "ix_book_settled",
        "book",
        ["project_id", "removed", "settled", "id"],
        sqlite_where=sa.text("settled = 1"),
        postgresql_where=sa.text("settled = true"),
    )
    op.create_table(
        "round_member",
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_round_member_person_id")),
        sa.ForeignKeyConstraint(["round_id"], ["labelling_round.id"], name=op.f("fk_round_member_round_id")),
        sa.PrimaryKeyConstraint("round_id", "person_id", name=op.f("pk_round_member")),
    )
    op.create_table(
        "answer",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("labels_id", sa.Integer(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("bad_cover", sa.Boolean(), nullable=False),
        sa.Column("bad_text", sa.Boolean(), nullable=False),
        sa.Column("suggestion_shown", sa.Boolean(), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.Column("gold_check", sa.Boolean(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("taxonomy_id", sa.Integer(), nullable=False),
        sa.Column("guideline_id", sa.Integer(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_answer_book_id")),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_answer_import_id")),
        sa.ForeignKeyConstraint(["labels_id"], ["label_set.id"], name=op.f("fk_answer_labels_id")),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_answer_person_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_answer")),
        sa.UniqueConstraint("book_id", "person_id", "key", name=op.f("uq_answer_book_id_person_id_key")),
    )
    op.create_table(
        "assignment",
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("round_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.Column("gold_check", sa.Boolean(), nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("suggestion_id", sa.Integer(), nullable=True),
        sa.Column("answer_id", sa.Integer(), nullable=True),
        sa.Column("blind_answer_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_assignment_book_id")),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_assignment_person_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_assignment_project_id")),
        sa.PrimaryKeyConstraint("book_id", "person_id", "round_id", name=op.f("pk_assignment")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_assignment_project_id_person_id_state_answer_id"),
        "assignment",
        ["project_id", "person_id", "state", "answer_id"],
    )
    op.create_index(op.f("ix_assignment_state_expires"), "assignment", ["state", "expires"])
    op.create_table(
        "doubt",
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("labels_id", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("strength", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_doubt_book_id")),
        sa.ForeignKeyConstraint(["labels_id"], ["label_set.id"], name=op.f("fk_doubt_labels_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_doubt_project_id")),
        sa.PrimaryKeyConstraint("book_id", name=op.f("pk_doubt")),
    )
    op.create_index(op.f("ix_doubt_project_id_strength"), "doubt", ["project_id", "strength"])
    op.create_table(
        "exposure",
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_exposure_book_id")),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_exposure_person_id")),
        sa.PrimaryKeyConstraint("book_id", "person_id", name=op.f("pk_exposure")),
    )
    op.create_table(
        "final",
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("labels_id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("dispute", sa.Double(), nullable=False),
        sa.Column("bad_cover", sa.Boolean(), nullable=False),
        sa.Column("bad_text", sa.Boolean(), nullable=False),
        sa.Column("review_rank", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_final_book_id")),
        sa.ForeignKeyConstraint(["labels_id"], ["label_set.id"], name=op.f("fk_final_labels_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_final_project_id")),
        sa.PrimaryKeyConstraint("book_id", name=op.f("pk_final")),
    )
    op.create_index(op.f("ix_final_labels_id_book_id"), "final", ["labels_id", "book_id"])
    op.create_index(op.f("ix_final_project_id_review_rank_book_id"), "final", ["project_id", "review_rank", "book_id"])
    op.create_table(
        "imported",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("labels_id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_imported_book_id")),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_imported_import_id")),
        sa.ForeignKeyConstraint(["labels_id"], ["label_set.id"], name=op.f("fk_imported_labels_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imported")),
    )
    op.create_index(op.f("ix_imported_book_id"), "imported", ["book_id"])
    op.create_table(
        "revision",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("person_id", sa.Integer(), nullable=True),
        sa.Column("before", sa.JSON(), nullable=False),
        sa.Column("after", sa.JSON(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_revision_book_id")),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_revision_import_id")),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_revision_person_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_revision")),
    )
    op.create_index(op.f("ix_revision_book_id"), "revision", ["book_id"])
    op.create_index(op.f("ix_revision_import_id"), "revision", ["import_id"])
    op.create_table(
        "round_book",
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Double(), nullable=False),
        sa.Column("answers", sa.Integer(), nullable=False),
        sa.Column("taken", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_round_book_book_id")),
        sa.ForeignKeyConstraint(["round_id"], ["labelling_round.id"], name=op.f("fk_round_book_round_id")),
        sa.PrimaryKeyConstraint("round_id", "book_id", name=op.f("pk_round_book")),
    )
    op.create_index(op.f("ix_round_book_book_id"), "round_book", ["book_id"])
    op.create_index(
        op.f("ix_round_book_round_id_taken_rank_book_id"), "round_book", ["round_id", "taken", "rank", "book_id"]
    )
    op.create_table(
        "ruling",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("labels_id", sa.Integer(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("gold", sa.Boolean(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_ruling_book_id")),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_ruling_import_id")),
        sa.ForeignKeyConstraint(["labels_id"], ["label_set.id"], name=op.f("fk_ruling_labels_id")),
        sa.ForeignKeyConstraint(["person_id"], ["person.id"], name=op.f("fk_ruling_person_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ruling")),
    )
    op.create_index(op.f("ix_ruling_book_id"), "ruling", ["book_id"])
    op.create_table(
        "settlement",
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("labels_id", sa.Integer(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("precision", sa.Double(), nullable=True),
        sa.Column("audit", sa.Boolean(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_settlement_book_id")),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_settlement_import_id")),
        sa.ForeignKeyConstraint(["labels_id"], ["label_set.id"], name=op.f("fk_settlement_labels_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_settlement_project_id")),
        sa.PrimaryKeyConstraint("book_id", name=op.f("pk_settlement")),
    )
    op.create_index(op.f("ix_settlement_project_id_audit"), "settlement", ["project_id", "audit"])
    op.create_table(
        "source_record",
        sa.Column("import_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("describes", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_source_record_book_id")),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_source_record_import_id")),
        sa.PrimaryKeyConstraint("import_id", "position", name=op.f("pk_source_record")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "stale",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("change", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_stale_book_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_stale_project_id")),
        sa.PrimaryKeyConstraint("project_id", "book_id", name=op.f("pk_stale")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "suggestion",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("book_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("labels_id", sa.Integer(), nullable=False),
        sa.Column("usefulness", sa.Double(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("estimated", sa.Boolean(), nullable=True),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["book_id"], ["book.id"], name=op.f("fk_suggestion_book_id")),
        sa.ForeignKeyConstraint(["import_id"], ["book_import.id"], name=op.f("fk_suggestion_import_id")),
        sa.ForeignKeyConstraint(["labels_id"], ["label_set.id"], name=op.f("fk_suggestion_labels_id")),
        sa.ForeignKeyConstraint(["project_id"], ["project.id"], name=op.f("fk_suggestion_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_suggestion")),
        sa.UniqueConstraint("book_id", "model", name=op.f("uq_suggestion_book_id_model")),
    )
    op.create_index(
        op.f("ix_suggestion_project_id_model_confidence"), "suggestion", ["project_id", "model", "confidence"]
    )
