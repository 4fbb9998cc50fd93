"""Retraining, and the model versions."""

from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.jobs import runner
from imagine.model.registry import live_folder, make_live, parent_of, versions
from imagine_app.ui.charts.quality import side_by_side
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.rendering import render

_IDLE_SECONDS, _BUSY_SECONDS = 10, 1


def _show(call: Call, shown: list[str] | None) -> list[Any]:
    """Parts that have not changed are left alone, so that an opened comparison stays open."""
    recent, live = runner.recent(call.services.store), live_folder()
    running = bool(recent) and recent[0].status == "running"
    listed = [
        {
            "manifest": manifest,
            "live": folder == live,
            "back_to": folder == live and manifest.parent and parent_of(manifest)[1].version,
            "chart": (c := manifest.figures.get("comparison"))
            and side_by_side(c["per_genre"], manifest.parent or "", version, "F1 on the held-out books."),
        }
        for version, (folder, manifest) in reversed(versions().items())
    ]
    parts = [
        render("models.html:jobs", jobs=recent, running=running, may_manage=call.may(Permission.MANAGE)),
        render("models.html:versions", versions=listed, may_manage=call.may(Permission.MANAGE)),
    ]
    changes = [part if part != before else gr.skip() for part, before in zip(parts, shown or ["", ""], strict=True)]
    return [*changes, parts, gr.Timer(_BUSY_SECONDS if running else _IDLE_SECONDS)]


def _act(call: Call) -> None:
    if kind := call.data.get("start"):
        runner.start(call.services.store, kind if kind in {"full", "check"} else "quick")
    elif call.data.get("cancel"):
        runner.cancel(call.services.store)
    elif version := call.data.get("use"):
        make_live(version)
        tell(f"{version} is live.")


def build(page: Page) -> None:
    page.heading(
        "Models",
        "Retraining starts from the live model and learns from the final labels. The result goes live only if it is better on held-out books.",
    )
    work, listing, shown, timer = panel(elem_id="jobs"), panel(elem_id="versions"), gr.State(), gr.Timer(_IDLE_SECONDS)
    acted = page.on([work.click, listing.click], _act, may=Permission.MANAGE)
    page.on([page.load, timer.tick], _show, [shown], [work, listing, shown, timer], after=[acted])
