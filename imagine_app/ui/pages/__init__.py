"""The Gradio pages, one file each."""

import gradio as gr

from imagine_app.api.access import PAGES
from imagine_app.services import Services
from imagine_app.ui.pages import agreement, books, demo, inspector, models, projects, rounds, screens, team
from imagine_app.ui.pages.page import Page

_BUILDERS = {
    "": demo.build,
    "label": screens.build_label,
    "review": screens.build_review,
    "books": books.build,
    "rounds": rounds.build,
    "agreement": agreement.build,
    "models": models.build,
    "inspector": inspector.build,
    "team": team.build,
    "projects": projects.build,
}


def build_site(services: Services) -> gr.Blocks:
    site = gr.Blocks(title="IMAGINE", analytics_enabled=False, fill_width=True)
    for path in filter(None, _BUILDERS):
        site.route(PAGES[path][0], path, show_in_navbar=False)
    with site:  # once for all pages: Gradio builds a whole app at the end of each such block
        for path, build in _BUILDERS.items():
            site.current_page = path
            build(Page(site, services, path))
    # Calls wait in the work queues, which have budgets. Gradio's own queue has room to start them all at once.
    site.max_threads = 2 * sum(queue.budget.total for queue in services.queues.values()) + 1
    return site.queue(max_size=site.max_threads, api_open=False)
