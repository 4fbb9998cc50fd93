"""A labelling project's settings, and its labels in their stored form."""
