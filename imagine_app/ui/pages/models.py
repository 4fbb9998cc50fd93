"""Retraining, and the model versions."""

from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.jobs import runner
from annotation.projects import live_model
from imagine.model.registry import versions
from imagine_app.ui.charts.quality import side_by_side
from imagine_app.ui.pages import own_scheme, settling
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.pages.screens import ignore_second_clicks
from imagine_app.ui.rendering import render

_IDLE_SECONDS, _BUSY_SECONDS = 10, 1


def _show(call: Call, shown: list[str] | None) -> list[Any]:
    """Parts that have not changed are left alone, so that an opened comparison stays open."""
    recent, models = runner.recent(call.project), call.project.models_folder
    live, previous = live_model.live_version(call.project), live_model.previous_version(call.project)
    running = bool(recent) and recent[0].status == "running"
    listed = [
        {
            "manifest": manifest,
            "chart": (c := manifest.figures.get("comparison"))
            and side_by_side(c["per_genre"], manifest.parent or "", version, "F1 on the held-out books."),
        }
        for version, (_, manifest) in reversed(versions(models).items())
    ]
    may_manage = call.may(Permission.MANAGE)
    parts = [
        render("models.html:jobs", jobs=recent, running=running, may_manage=may_manage),
        own_scheme.overview(call),
        render("models.html:versions", versions=listed, live=live, previous=previous, may_manage=may_manage),
    ]
    changes = [
        part if part != before else gr.skip() for part, before in zip(parts, shown or [""] * len(parts), strict=True)
    ]
    return [*changes, parts, gr.Timer(_BUSY_SECONDS if running else _IDLE_SECONDS)]


def _act(call: Call) -> None:
    """Each button names the job or the live version that was on the page."""
    if kind := call.data.get("start"):
        if (kind, "running") not in {(job.kind, job.status) for job in runner.recent(call.project, 1)}:
            runner.start(call.project, kind if kind in {"full", "check", "suggest"} else "quick")
    elif job_id := call.data.get("cancel"):
        runner.cancel(call.project, int(job_id))
    elif version := call.data.get("use"):
        live_model.switch(call.project, version, call.data.get("replaces", ""))
        tell(f"{version} is live.")


def build(page: Page) -> None:
    page.heading(
        "Models",
        "Retraining starts from the live model and learns from the final labels. The result goes live only if it is better on held-out books.",
    )
    ignore_second_clicks()
    work = panel(elem_id="jobs")
    outlook = settling.build(page, work)
    scheme, mapped = own_scheme.build(page)
    listing, shown, timer = panel(elem_id="versions"), gr.State(), gr.Timer(_IDLE_SECONDS)
    acted = page.on([work.click, outlook.click, scheme.click, listing.click], _act, may=Permission.MANAGE)
    page.on([page.load, timer.tick], _show, [shown], [work, scheme, listing, shown, timer], after=[acted, mapped])
