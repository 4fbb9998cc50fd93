"""Predicting for one book or a table."""
