"""The Gradio pages, one file each."""

import gradio as gr

from imagine_app.api.access import PAGES
from imagine_app.services import Services
from imagine_app.ui.pages import agreement, books, demo, inspector, models, screens, team
from imagine_app.ui.pages.page import Page

_BUILDERS = {
    "": demo.build,
    "label": screens.build_label,
    "review": screens.build_review,
    "books": books.build,
    "agreement": agreement.build,
    "models": models.build,
    "inspector": inspector.build,
    "team": team.build,
}
_KEEP_FILES = (60, 900)  # seconds: how often to look for uploads and results that were left behind, and their age


def build_site(services: Services) -> gr.Blocks:
    site = gr.Blocks(title="IMAGINE", analytics_enabled=False, delete_cache=_KEEP_FILES, fill_width=True)
    for path in filter(None, _BUILDERS):
        site.route(PAGES[path][0], path, show_in_navbar=False)
    with site:  # once for all pages: Gradio builds a whole app at the end of each such block
        for path, build in _BUILDERS.items():
            site.current_page = path
            build(Page(site, services, path))
    return site.queue(max_size=200, api_open=False)
