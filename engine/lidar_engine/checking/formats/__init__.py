"""Readers for the output of tools that have no module of their own."""
