"""The fields that say how to answer, on both tabs of Classify."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gradio as gr

from imagine.inference.prediction import parse_min_score
from imagine_app.ui.pages.page import Call

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel

NAMES = ("shelves", "min_score", "read_all")


def add_fields() -> list[Any]:
    """In the order of `NAMES`."""
    with gr.Accordion("Your own shelves, and other options", open=False):
        shelves = gr.Textbox(
            label="Your shelves",
            info="One on each line, in any language. “Name: definition” helps. They take the place of the included genres.",
            placeholder="Crime\nCooking\nLocal history: our town and its people",
            lines=3,
            max_lines=10,
        )
        with gr.Row():
            choices = [("None", ""), *((f"{percent}%", str(percent / 100)) for percent in (50, 70, 80, 90, 95))]
            min_score = gr.Dropdown(choices, value="", label="Minimum score", filterable=False, min_width=140)
            read_all = gr.Checkbox(label="Always use the cover", info="Even where the text is sure.", min_width=140)
    return [shelves, min_score, read_all]


@dataclass(frozen=True)
class AnswerOptions:
    model: GatedModel
    min_score: float | None
    read_all: bool

    @classmethod
    def of(cls, call: Call, shelves: Any, min_score: Any, read_all: Any) -> AnswerOptions:
        """Without shelves, a project's member gets the project's model."""
        least, services = parse_min_score(min_score), call.services
        if names := str(shelves or "").strip():
            return cls(services.model_for_shelves(names), least, bool(read_all))
        return cls(call.model(), least, bool(read_all))
