"""Plotly figures, as the plain specifications that plotly.js draws. A point's `customdata` is what a click on it asks for."""
