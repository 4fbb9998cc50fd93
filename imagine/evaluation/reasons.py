"""One plain sentence on why a book took its route, made only of what was measured."""

from typing import Any

from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import BRANCHES, MULTIMODAL, TEXTUAL, VISUAL


def why(outputs: BatchOutput, figures: dict[str, Any]) -> str:
    """For the first book of `outputs`. `figures` are the model's, from its manifest."""
    route, (cover_junk, text_junk) = outputs.route[0], outputs.junk[0]
    has_cover, has_text, sent = (
        outputs.has_cover[0],
        outputs.has_text[0],
        f"the {BRANCHES[route]} branch ({outputs.gate[0, route]:.0%})",
    )
    if route != outputs.gate[0].argmax():
        return f"The {BRANCHES[route]} branch was forced; the gate would have chosen the {BRANCHES[outputs.gate[0].argmax()]} one."
    if not has_cover and not has_text:
        return "With no cover, title or blurb, the textual branch had only the names to go on."
    if not has_cover:
        return "No cover was read, so only the textual branch could answer."
    if not has_text:
        return "There is no title or blurb, so only the visual branch could answer."
    if route == VISUAL and text_junk >= 0.5:
        return f"The text reads like a note and not a description ({text_junk:.0%} likely), so the gate chose {sent}."
    if route == TEXTUAL and cover_junk >= 0.5:
        return f"The picture does not look like a book cover ({cover_junk:.0%} likely), so the gate chose {sent}."
    seen, read = outputs.chosen[0, VISUAL], outputs.chosen[0, TEXTUAL]
    shared, suggested = (seen & read).sum(), (seen | read).sum()
    if shared == suggested:
        agreement = "point to the same genres"
    else:
        agreement = f"share {shared or 'none'} of the {suggested} genres that they point to"
    sentence = f"The cover and the text {agreement}, and the gate chose {sent}"
    worth = figures.get("validation", {}).get("gate")
    if route == MULTIMODAL and worth:
        return f"{sentence}, whose F1 on validation books is {worth['multimodal']:.1f}, against {worth['textual']:.1f} for the textual and {worth['visual']:.1f} for the visual."
    return f"{sentence}."
