"""What every page is built with. Each handler goes through `Page.on`, which checks the role on the server."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import gradio as gr
from starlette.concurrency import run_in_threadpool

from annotation.accounts.permissions import Permission, Person
from annotation.errors import ForbiddenError, NotSignedInError
from annotation.projects.members import memberships
from annotation.projects.project import Project
from imagine.errors import ImagineError
from imagine.files import read_text
from imagine.progress import listening, throttled
from imagine_app.api.access import PAGES, home_page, identify
from imagine_app.api.errors import public_message
from imagine_app.budgets import Client
from imagine_app.services import Services
from imagine_app.ui.rendering import STATIC, render

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel

_PANEL_SCRIPT = read_text(STATIC / "panel.js")
_PROGRESS_SECONDS = 0.05


@dataclass(frozen=True)
class Call:
    services: Services
    project: Project  # the first one, for someone who is no member
    person: Person | None
    request: gr.Request
    data: dict[str, Any]  # of the button or chart point that was clicked in a panel

    def may(self, permission: Permission) -> bool:
        return permission.allows(self.person)

    @property
    def member(self) -> Person:
        """The person, in a handler that needs one."""
        if self.person is None:
            raise NotSignedInError("Sign in to do this.")
        return self.person

    def model(self, version: str | None = None) -> GatedModel:
        """By default the project's live model."""
        return self.services.model(version, self.project)

    @property
    def client(self) -> Client:
        return Client.of(self.person, self.request.client.host)


class PanelEvent(gr.EventData):
    """A click in a panel. For any other event, `data` is empty."""

    def __init__(self, target: Any, data: Any) -> None:
        super().__init__(target, data)
        self.data: dict[str, Any] = data if isinstance(data, dict) else {}


def panel(value: str = "", **options: Any) -> gr.HTML:
    """Rendered HTML. Its charts are drawn, and a click on a point or on a `data-click` element is its `click` event."""
    return gr.HTML(value, js_on_load=_PANEL_SCRIPT, apply_default_css=False, **options)


def tell(message: str) -> None:
    gr.Info(escape(message), duration=4, title="Done")


def problem_notice(error: Exception) -> str:
    return render("parts.html:notice", text=public_message(error), kind="problem")


class Page:
    def __init__(self, site: gr.Blocks, services: Services, path: str) -> None:
        self.services, self.path, self.load, self._site = services, path, site.load, site
        self.may = PAGES[path][1]
        self.on([self.load], self._menu, outputs=[panel(self._menu(None), elem_id="menu")], may=Permission.VISIT)

    def _menu(self, call: Call | None) -> str:
        person = call.person if call else None
        links = [(path, name) for path, (name, may) in PAGES.items() if may.allows(person)]
        own = memberships(self.services.store, person.id) if person else []
        projects = {
            project.name: f"{home_page(role, self.path) or './'}?{urlencode({'project': project.name})}"
            for project, role in own
        }
        current = call.project.name if call and person and person.role else ""
        shown = {"person": person, "known": call is not None, "projects": projects, "current": current}
        return render("parts.html:menu", links=links, here=self.path, **shown)

    def heading(self, title: str, lead: str) -> None:
        panel(render("parts.html:heading", title=title, lead=lead))

    def on(
        self,
        triggers: Sequence[Any],
        handler: Callable[..., Any],
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        may: Permission | None = None,
        work_queue: str | None = None,
        after: Sequence[Any] = (),
        shown_in: gr.HTML | None = None,
        **options: Any,
    ) -> Any:
        """`handler(call, *inputs)` runs for those who `may`; by default, whoever may open the page.

        It runs on each of the `triggers`, and when one of the listeners that it comes `after` has ended.
        A slow handler names a `work_queue` of `services.QUEUES`: it shows progress, and ignores a second press.
        `shown_in` is the output that shows its progress and its error, and is scrolled into view.
        """
        needed, queue = may or self.may, self.services.queues[work_queue or "quick"]

        async def guarded(
            request: gr.Request, event: PanelEvent, progress: gr.Progress = gr.Progress(), *values: Any
        ) -> Any:
            def report(stage: str, done: int, total: int) -> None:
                if work_queue:
                    progress((done, total), stage, unit="")

            def run() -> Any:
                with listening(throttled(report, _PROGRESS_SECONDS)):
                    return handler(call, *values)

            self._forget_values_afterwards(request)
            try:
                project, person = await run_in_threadpool(identify, self.services, request)
                needed.check(person)
                call = Call(self.services, project, person, request, event.data)
                if work_queue and queue.is_busy(call.client):
                    progress(0, "Waiting for earlier requests")
                return await queue.run(call.client, run)
            except (ImagineError, OSError) as error:
                if shown_in and not isinstance(error, NotSignedInError | ForbiddenError):
                    return {shown_in: problem_notice(error)}
                message = escape(public_message(error))
                raise gr.Error(message, title="That did not work", print_exception=False) from error

        settings = {
            "inputs": list(inputs),
            "outputs": list(outputs),
            "concurrency_limit": None,  # the work queue limits it
            "trigger_mode": "once" if work_queue else "always_last",
            "show_progress": "full" if work_queue else "hidden",
            "show_progress_on": shown_in,
            "api_visibility": "undocumented",
        } | options
        name = f"{self.path or 'demo'}_{handler.__name__.strip('_')}"
        listeners = [gr.on(list(triggers), guarded, api_name=name, **settings)] if triggers else []
        for earlier in after:
            listeners.append(earlier.then(guarded, api_name=name + "_again" * len(listeners), **settings))
        for listener in listeners:
            self.services.handler_queues[listener["id"]] = queue
            if shown_in:
                listener.then(None, js=f"() => imagine.scrollTo('{shown_in.elem_id}')")
        return listeners[0]

    def _forget_values_afterwards(self, request: gr.Request) -> None:
        """Gradio copies each call's inputs and outputs for its deep links, which are off, and has no setting against it."""
        if task := asyncio.current_task():
            copies = self._site.state_holder[request.session_hash].config_values
            task.add_done_callback(lambda _: copies.clear())

    def after_uploads(self, triggers: Sequence[Any], scroll_to: gr.HTML | None = None) -> Any:
        """A listener that ends once the files which are being uploaded at the trigger have arrived."""
        return gr.on(list(triggers), None, js=f"() => imagine.uploadsDone('{scroll_to.elem_id if scroll_to else ''}')")

    def keep_on_reload(self, **components: Any) -> None:
        """The browser's tab remembers the components' values. Gradio reloads the page after any lost connection."""
        keys = [f"{self.path}/{name}" for name in components]
        fields = list(components.values())
        self.load(None, fields, fields, js=f"(...values) => imagine.restore({keys}, values)")
        for key, field in zip(keys, fields, strict=True):
            field.change(None, field, js=f"(value) => imagine.save('{key}', value)", trigger_mode="multiple")

    def only_for(self, may: Permission, *components: Any) -> None:
        """Shows hidden components to those who `may`. Their handlers still check the role themselves."""

        def reveal(call: Call) -> dict[Any, Any]:
            return {component: gr.update(visible=call.may(may)) for component in components}

        self.on([self.load], reveal, outputs=components)
