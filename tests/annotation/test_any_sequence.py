"""Random sequences of everything that a team does to a project. After each step the store agrees with itself."""

import json
import random
import uuid
from contextlib import closing, suppress

import pytest
from sqlalchemy import select

from annotation.agreement.study import Study
from annotation.books import assignments, catalogue, editing, erasing, merging
from annotation.consensus import final
from annotation.exchange import backup, exporting, importing, imports
from annotation.labelling import review, rounds, screen, settling
from annotation.projects.deleting import delete_project
from annotation.projects.directory import create_project, find_project, open_store
from annotation.projects.taxonomy_edits import Edit, edit_taxonomy
from annotation.scheme import current_taxonomy, taxonomy_toml
from annotation.store import schema
from imagine import Book, ImagineError
from imagine.books.book_file import BookFile
from tests.support.team import add_books, add_person, answer, configure, held, open_round, rows, suggest_as_live_model

TAXONOMY = 'name = "t"\n' + "".join(f'[[genres]]\nid = "{name}"\nname = "{name}"\n' for name in "abcdef")


class Team:
    """Each public method is one action, on books that are drawn at random. Most can be refused."""

    def __init__(self, project, seed):
        self.project, self._rng = project, random.Random(seed)
        self._people = [add_person(project, f"simulated {number}", "reviewer")[0] for number in range(3)]
        configure(project, gold_share=0)  # the database draws gold checks, and takes no seed

    def _pick(self, table, count=1, **where):
        ids = [key for (key,) in rows(self.project, select(table.c.id).filter_by(project_id=self.project.id, **where))]
        return self._rng.choices(sorted(ids) or [0], k=count)

    def _book(self, **where):
        return self._pick(schema.book, **where)[0]

    def _nodes(self, count):
        with self.project.store.read() as db:
            names = [node.name for node in current_taxonomy(db, self.project).tree.nodes[1:]]
        return self._rng.choices(names, k=count)

    def add(self):
        numbers = self._rng.sample(range(14), 4)
        details = {
            "publisher": self._rng.choice(["", "Tor", "Ace"]),
            "genres": self._rng.choice([[], [], ["a", *self._nodes(1)]]),
        }
        return add_books(self.project, [Book(id=f"b{n}", title=f"Book {n}", **details) for n in numbers])

    def label(self):
        person = self._rng.choice(self._people)
        books = held(self.project, person, 3)[: self._rng.randint(0, 3)]
        cards = [{"id": book} for book in books] + screen.my_labels(self.project, person.id)["cards"][:1]
        for card in cards:
            kind, seen = self._rng.choice(["label"] * 5 + ["skip", "refer"]), card.get("answer", {}).get("key", "")
            given = answer(card["id"], *self._nodes(2), category="", kind=kind, replaces=seen)
            screen.sync(self.project, person.id, [given], ahead=0)

    def rule(self):
        decision = review.Ruling(book=self._book() or 1, genres=["a", *self._nodes(1)], gold=self._rng.random() < 0.5)
        review.rule(self.project, self._people[0], decision)

    def edit(self):
        editing.edit_book(self.project, self._book(), {"blurb": f"About thing {self._rng.random()}."})

    def remove_or_restore(self):
        editing.remove_books(self.project, [self._book()], undo=self._rng.random() < 0.5)

    def erase(self):
        erasing.erase_books(self.project, [self._book(removed=True)])

    def merge(self):
        merging.merge_books(self.project, self._book(removed=False), [self._book(removed=False)])

    def undo_import(self):
        imports.undo_import(self.project, *self._pick(schema.book_import), with_answers=True)

    def open_round(self):
        open_round(
            self.project,
            self._rng.sample(self._people, 2),
            str(seed := self._rng.randrange(10**6)),
            sample=3,
            seed=seed,
        )

    def end_round(self):
        end = self._rng.choice([rounds.close_round, rounds.close_round, rounds.issue_again, rounds.delete_round])
        end(self.project, *self._pick(schema.labelling_round, closed=None))

    def settle(self):
        scored = {key for (key,) in rows(self.project, select(schema.suggestion.c.book_id))}
        books = set(self._pick(schema.book, 5)) - scored - {0}
        suggest_as_live_model(self.project, dict.fromkeys(books, 0.99), "a", category="")
        settling.settle(self.project, 0.9, 0.3)

    def edit_taxonomy(self):
        action, (node, target) = self._rng.choice(["add", "move", "merge", "retire"]), self._nodes(2)
        if "a" not in {node, target}:  # so that rulings, imported labels and suggestions never lose all their genres
            name = f"n{self._rng.getrandbits(30)}"
            edit_taxonomy(self.project, Edit(action=action, node=node, target=target, name=name))

    def change_overlap(self):
        configure(self.project, answers_per_book=self._rng.randint(1, 3))


ACTIONS = [name for name in vars(Team) if not name.startswith("_")] + ["label"] * 8 + ["add"] * 2


def check_counts(project):
    """The counts that each action keeps up to date are those that the answers give."""
    with project.store.write() as db:
        books = select(schema.book).filter_by(project_id=project.id).order_by(schema.book.c.id)
        in_rounds = select(schema.round_book).order_by(*schema.round_book.primary_key)
        kept = db.execute(books).all(), db.execute(in_rounds).all()
        assignments.rebuild(db, project, [book.id for book in kept[0]])
        assert kept == (db.execute(books).all(), db.execute(in_rounds).all())
        progress = catalogue.progress(db, project)
        settled = set(db.scalars(select(schema.settlement.c.book_id).filter_by(audit=False)))
        db.rollback()
    present = [book for book in kept[0] if not book.removed]
    assert (progress["books"], progress["answers"]) == (len(present), sum(book.answers for book in present))
    assert {book.id for book in kept[0] if book.settled} == settled


def exported(project, folder, what="books", ending="jsonl"):
    exporting.export(project, what, path := folder / f"{uuid.uuid4().hex}.{ending}")
    return path


def books_of(project, folder):
    return list(map(json.loads, exported(project, folder).read_text().splitlines()))


def final_labels(books):
    return [(book["id"], book["genres"], book.get("subgenres"), book["label_source"]) for book in books]


@pytest.mark.parametrize("seed", [2, 3])
def test_counts_exports_and_backups_hold_after_any_actions(project, tmp_path, seed):
    random.seed(seed)
    team, rng = Team(project := create_project(project.store, "Trial", TAXONOMY), seed), random.Random(seed)
    for name in ["add", *rng.choices(ACTIONS, k=70)]:
        with suppress(ImagineError):
            getattr(team, name)()
        check_counts(project)
        final.refresh_changed(project)
    shown = rows(project, select(schema.final).order_by(schema.final.c.book_id))
    books = books_of(project, tmp_path)
    assert rows(project, select(schema.final).order_by(schema.final.c.book_id)) == shown

    whole = exported(project, tmp_path, "books", rng.choice(["jsonl", "csv", "parquet", "zip", "json"]))
    for path in (whole, *(exported(project, tmp_path, what, "csv") for what in ("labels", "answers"))):
        importing.import_file(project, BookFile(path))
        assert books_of(project, tmp_path) == books, path
    if import_id := team.add().import_id:
        imports.undo_import(project, import_id)
    assert books_of(project, tmp_path) == books

    with project.store.read() as db:
        taxonomy = taxonomy_toml(current_taxonomy(db, project))
    importing.import_file(copy := create_project(project.store, "Copy", taxonomy), BookFile(whole))
    assert final_labels(books_of(copy, tmp_path)) == final_labels(books), whole
    assert Study(copy).report["alpha"] == pytest.approx(Study(project).report["alpha"])

    delete_project(copy)
    backup.back_up(project.store, tmp_path / "backup.zip")
    with closing(open_store(folder=tmp_path / "restored")) as store:
        backup.restore(store, tmp_path / "backup.zip")
        assert books_of(find_project(store, "Trial"), tmp_path) == books
