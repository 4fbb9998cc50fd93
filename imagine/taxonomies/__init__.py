"""The label tree, its files, and the included taxonomies."""
