"""The Books page's buttons that remove, restore, erase and merge books, and that undo an import."""

from typing import Any

from annotation.books import editing, merging
from annotation.books.erasing import erase_books
from annotation.books.filters import Filter, find_ids
from annotation.exchange.imports import AnsweredError, find_import, undo_import
from imagine.errors import InputError
from imagine_app.ui.pages.page import Call, tell
from imagine_app.ui.rendering import render


def _books(count: int) -> str:
    return f"{count:,} book{'s' * (count != 1)}"


def _ask(call: Call, question: str, answer: str, **more: Any) -> str:
    """Its button sends the same request again, confirmed."""
    return render("books.html:question", question=question, answer=answer, data=call.data | {"confirmed": True} | more)


def _chosen_books(call: Call) -> list[int]:
    if wanted := call.data.get("all"):
        with call.services.store.read() as db:
            return find_ids(db, call.project, Filter(**wanted), 2**30)
    if not (books := list(map(int, call.data.get("books", ())))):
        raise InputError("Tick at least one book first.")
    return books


def _undo_import(call: Call, import_id: int) -> str:
    if not call.data.get("confirmed"):
        with call.services.store.read() as db:
            name = find_import(db, call.project, import_id).file
        return _ask(
            call, f"Undo the import of {name}? Its books go, and its changes are taken back.", "Undo the import"
        )
    try:
        tell(str(undo_import(call.project, import_id, bool(call.data.get("with_answers")))))
    except AnsweredError as error:
        kept = "Those books can be restored later, with their answers."
        return _ask(call, f"{error} {kept}", "Remove them all the same", with_answers=True)
    return ""


def change(call: Call) -> str:
    """Gives a question, or nothing once the change is made."""
    action, confirmed = call.data.get("do"), call.data.get("confirmed")
    if not action:  # the question was answered with Cancel
        return ""
    if action == "undo":
        return _undo_import(call, int(call.data["import"]))
    books = _chosen_books(call)
    if action == "keep apart":
        merging.keep_apart(call.project, books)
    elif action == "merge":
        keep = int(call.data.get("keep", min(books)))
        if len(books) > 1 and not confirmed:
            with call.services.store.read() as db:
                kept = editing.stored_book(db, call.project, keep)
            question = f"Merge {_books(len(books))}, with all their answers, into “{kept.title or kept.record_id}”?"
            return _ask(call, f"{question} This cannot be undone.", "Merge them")
        merging.merge_books(call.project, keep, books, call.member.id)
        tell(f"{_books(len(books))} merged.")
    elif action == "erase":
        if not confirmed:
            question = f"Erase the text and cover of {_books(len(books))} for good, with the store's copy of each file that they came in?"
            return _ask(call, question, "Erase for good")
        tell(f"{_books(erase_books(call.project, books))} erased.")
    elif "all" in call.data and call.data.get("count") != len(books):  # asks again if the list has changed meanwhile
        return _ask(
            call,
            f"{action.capitalize()} all {_books(len(books))} of this list?",
            f"Yes, {action} them",
            count=len(books),
        )
    elif action == "restore":
        tell(f"{_books(editing.remove_books(call.project, books, undo=True))} restored.")
    else:
        tell(f"{_books(editing.remove_books(call.project, books))} removed. The status Removed lists them.")
    return ""
