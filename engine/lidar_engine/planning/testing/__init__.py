"""Finds the commands with which a project runs its tests."""
