"""One plain sentence on why a book took its route."""

from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import BRANCHES, MULTIMODAL, TEXTUAL, VISUAL


def explain_route(output: BatchOutput) -> str:
    """For the first book of `output`."""
    inputs, route, by_gate = output.inputs, output.route[0], output.gate[0].argmax()
    has_cover, has_text, (good_cover, good_text) = inputs.has_cover[0], inputs.has_text[0], inputs.informative[0]
    if route != by_gate:
        return f"The {BRANCHES[route]} branch was forced; the gate would have chosen the {BRANCHES[by_gate]} one."
    if not has_cover and not has_text:
        return "With no cover, title or blurb, only the names could be used."
    if not good_cover and not good_text:
        given = " and ".join(name for name, there in (("picture", has_cover), ("text", has_text)) if there)
        return f"Nothing in the {given} seems to describe a book, so this answer is little more than a guess."
    if not has_cover:
        return "There is no cover, so only the text was used."
    if not has_text:
        return "There is no title or blurb, so only the cover was used."
    if inputs.cover_skipped[0] and good_cover and not inputs.wrong_cover[0]:
        return "The text was sure enough, so the cover was not needed."
    if inputs.wrong_cover[0]:
        return "The cover seems to be another book's, so only the text was used."
    if route == VISUAL and not good_text:
        return "The text reads like a note and not a description, so the cover was used."
    if route == TEXTUAL and not good_cover:
        return "The picture does not look like a book cover, so the text was used."
    by_cover, by_text = (set(output.genres(0, branch)) for branch in (VISUAL, TEXTUAL))
    shared = f"share {len(by_cover & by_text) or 'none'} of the {len(by_cover | by_text)} genres that they point to"
    used = {MULTIMODAL: "used both", VISUAL: "trusted the cover", TEXTUAL: "trusted the text"}[route]
    return (
        f"The cover and the text {'point to the same genres' if by_cover == by_text else shared}, and the gate {used}."
    )
