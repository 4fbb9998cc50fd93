"""The pages, with their charts, templates and scripts."""
