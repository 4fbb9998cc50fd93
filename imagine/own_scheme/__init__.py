"""Classifying into a user's own scheme, on top of the shipped model: with no labelled books, a few, or many."""
