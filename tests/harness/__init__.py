"""Runs the Python in tests/checks inside a browser, under pytest or from a self-driving page."""
