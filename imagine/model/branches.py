"""The three branches, in the order that every array uses."""

BRANCHES = ("multimodal", "visual", "textual")
MULTIMODAL, VISUAL, TEXTUAL = range(3)
