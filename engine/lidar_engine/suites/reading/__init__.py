"""Reads what a test command reported and printed."""
