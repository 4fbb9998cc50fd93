"""The part of Models in which the model takes the easy books, with the precision that it really reached."""

from typing import Any

import gradio as gr

from annotation.accounts.permissions import Permission
from annotation.agreement.audit import audits
from annotation.jobs import runner
from annotation.labelling import settling
from imagine_app.ui.pages.page import Call, Page, panel, tell
from imagine_app.ui.rendering import render

_PRECISIONS, _AUDIT_SHARES = (round(100 * settling.LOWEST_PRECISION), 99), (1, 50)  # the sliders' bounds


def _share(percent: Any, bounds: tuple[int, int]) -> float:
    """A number that is still being typed may be missing or out of bounds."""
    return min(max(round(percent) if isinstance(percent, int | float) else 0, bounds[0]), bounds[1]) / 100


def _show_settling(call: Call, precision: Any, audit_share: Any) -> str:
    asked, share = _share(precision, _PRECISIONS), _share(audit_share, _AUDIT_SHARES)
    outlook = settling.outlook(call.project, sorted({asked, *settling.PRECISIONS}))
    chosen = next(option for option in outlook.options if option.precision == asked)
    return render(
        "settling.html:overview",
        outlook=outlook,
        chosen=chosen,
        share=share,
        audited=settling.audit_size(chosen.books, share),
        audits=audits(call.project),
        only_estimates=settling.ONLY_ESTIMATES,
        may_manage=call.may(Permission.MANAGE),
    )


def _show_after_job(call: Call, *settings: float | None) -> Any:
    running = any(job.status == "running" for job in runner.recent(call.project, 1))
    return gr.skip() if running else _show_settling(call, *settings)


def _settle(call: Call) -> None:
    """The button names the precision, the audit's share and the model that were on the page."""
    if "precision" in call.data:
        counts = settling.settle(
            call.project, float(call.data["precision"]), float(call.data["share"]), call.data["model"]
        )
        tell(f"Settled: {counts['settled']:,}. To the audit: {counts['audited']:,}.")
    elif "unsettle" in call.data:
        tell(f"Books back in the queue: {settling.unsettle(call.project):,}.")


def build(page: Page, jobs: gr.HTML) -> gr.HTML:
    """Follows the panel of the `jobs`. Returns its own, which has a button that starts one."""
    with gr.Accordion("The model takes the easy books", open=False, elem_id="settling") as section:
        with gr.Row():
            info = "A book is settled if at least this share of its labels should be right."
            precision = gr.Slider(*_PRECISIONS, 90, step=1, label="Precision, %", info=info)
            info = "Drawn at random from the sure books. People label them blind."
            share = gr.Slider(*_AUDIT_SHARES, 100 * settling.AUDIT_SHARE, step=1, label="Audit, %", info=info)
        overview = panel(elem_id="outlook", min_height=100)
    settings = [precision, share]
    settled = page.on(
        [overview.click], _settle, may=Permission.MANAGE, work_queue="import", show_progress_on=[overview]
    )
    page.on(
        [section.expand, precision.change, share.change],
        _show_settling,
        settings,
        [overview],
        after=[settled],
        preprocess=False,
    )
    page.on([jobs.change], _show_after_job, settings, [overview], preprocess=False)
    return overview
