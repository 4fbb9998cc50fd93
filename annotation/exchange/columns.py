"""The columns of a file that a project reads, and remembering the chosen ones for the next file with that header."""

from sqlalchemy import select

from annotation.projects.project import Project
from annotation.store.database import upsert
from annotation.store.schema import column_mapping
from imagine.books.book_file import BookFile
from imagine.books.columns import CONTENT
from imagine.books.first_row import first_row_of
from imagine.files import digest

NEEDED = CONTENT | {"genres"}  # one of these; ids and labels are enough for books that a project has


def _headers(source: BookFile) -> str:
    return digest(*(str(cell).strip().encode(errors="replace") for cell in first_row_of(source.path, source.limits)[0]))


def choose_columns(project: Project, source: BookFile) -> list[str]:
    """Adds the remembered columns to the source's own choices, which win. Returns a note if there were any."""
    source.needed = NEEDED
    with project.store.read() as db:
        known = {
            row.headers: row.columns for row in db.execute(select(column_mapping).filter_by(project_id=project.id))
        }
    remembered = known.get(_headers(source), {}) if known else {}
    taken = set(source.columns.values()) - {""}
    remembered = {
        name: column for name, column in remembered.items() if name not in source.columns and column not in taken
    }
    source.columns = remembered | dict(source.columns)
    return [f"Columns chosen at an earlier import were used for: {', '.join(remembered)}."] * bool(remembered)


def remember_columns(project: Project, source: BookFile) -> None:
    if source.columns:
        row = {"project_id": project.id, "headers": _headers(source), "columns": dict(source.columns)}
        with project.store.write() as db:
            upsert(db, column_mapping, [row])
