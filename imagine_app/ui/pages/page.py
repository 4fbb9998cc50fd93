"""What every page is built with. Each handler goes through `Page.on`, which checks the role on the server."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission, Person
from imagine.books.book_file import BookFile
from imagine.errors import ImagineError, InputError
from imagine.files import read_text
from imagine.progress import listening
from imagine_app.api.access import PAGES, person_of
from imagine_app.services import Services
from imagine_app.ui.rendering import STATIC, render

_PANEL_SCRIPT = read_text(STATIC / "panel.js")


@dataclass(frozen=True)
class Call:
    services: Services
    person: Person | None
    request: gr.Request
    data: dict[str, Any]  # of the button or chart point that was clicked in a panel

    def may(self, permission: Permission) -> bool:
        return permission.allows(self.person)


def panel(value: str = "", **options: Any) -> gr.HTML:
    """Rendered HTML. Its charts are drawn, and a click on a point or on a `data-click` element is its `click` event."""
    return gr.HTML(value, js_on_load=_PANEL_SCRIPT, apply_default_css=False, **options)


def tell(message: str) -> None:
    gr.Info(escape(message), duration=4, title="Done")


def upload_fields() -> tuple[gr.File, gr.File]:
    return gr.File(label="Table: CSV, Excel, JSON Lines, ONIX, MARC, ...", height=140), gr.File(
        label="Covers, as a zip (optional)", height=140
    )


def uploaded_books(table: str | None, covers: str | None) -> BookFile:
    if not (given := table or covers):
        raise InputError("Upload a table, or a zip of covers.")
    return BookFile(Path(given), Path(covers) if table and covers else None, uploaded=True)


@contextmanager
def consumed(*uploads: str | None) -> Iterator[None]:
    """Uploads are deleted as soon as they have been used."""
    try:
        yield
    finally:
        for upload in filter(None, uploads):
            Path(upload).unlink(missing_ok=True)


class Page:
    def __init__(self, site: gr.Blocks, services: Services, path: str) -> None:
        self.services, self.path, self.load = services, path, site.load
        self.may = PAGES[path][1]
        self.on([self.load], self._menu, outputs=[panel(self._menu(None), elem_id="menu")], may=Permission.VISIT)

    def _menu(self, call: Call | None) -> str:
        person = call.person if call else None
        links = [(path, name) for path, (name, may) in PAGES.items() if may.allows(person)]
        return render("parts.html:menu", links=links, here=self.path, person=person, known=call is not None)

    def heading(self, title: str, lead: str) -> None:
        panel(render("parts.html:heading", title=title, lead=lead))

    def on(
        self,
        triggers: Sequence[Any],
        handler: Callable[..., Any],
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        may: Permission | None = None,
        lane: str | None = None,
        after: Sequence[Any] = (),
        **options: Any,
    ) -> Any:
        """`handler(call, *inputs)` runs for those who `may`; by default, whoever may open the page.

        Slow handlers name a `lane`, in which they wait their turn and show progress. A handler also runs
        when one of those that it comes `after` has ended.
        """
        needed = may or self.may

        def guarded(
            request: gr.Request, event: gr.EventData, progress: gr.Progress = gr.Progress(), *values: Any
        ) -> Any:
            try:
                person = person_of(self.services, dict(request.cookies))
                needed.check(person)
                data = event._data if event is not None and isinstance(event._data, dict) else {}
                with listening(lambda stage, done, total: progress((done, total), stage, unit="") if lane else None):
                    return handler(Call(self.services, person, request, data), *values)
            except ImagineError as error:
                raise gr.Error(escape(str(error)), title="That did not work", print_exception=False) from error

        settings = (
            {"concurrency_id": lane, "concurrency_limit": 1, "show_progress": "full"}
            if lane
            else {"concurrency_limit": 8, "trigger_mode": "always_last", "show_progress": "hidden"}
        )
        settings |= {"api_visibility": "undocumented", **options}
        name = f"{self.path or 'demo'}_{handler.__name__.strip('_')}"
        for earlier in after:
            earlier.then(guarded, list(inputs), list(outputs), api_name=f"{name}_again", **settings)
        return (
            gr.on(list(triggers), guarded, list(inputs), list(outputs), api_name=name, **settings) if triggers else None
        )

    def only_for(self, may: Permission, *components: Any) -> None:
        """Shows hidden components to those who `may`. This is courtesy: their handlers check for themselves."""

        def reveal(call: Call) -> dict[Any, Any]:
            return {component: gr.update(visible=call.may(may)) for component in components}

        self.on([self.load], reveal, outputs=components)
