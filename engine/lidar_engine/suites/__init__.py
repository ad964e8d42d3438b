"""Runs a project's tests, and tells new failures from those that an earlier tree had too."""
