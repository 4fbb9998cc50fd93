"""Metrics, and the tables behind the inspector."""
