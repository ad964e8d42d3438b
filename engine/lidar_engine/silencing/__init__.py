"""Tells an error that was silenced, by a comment or a setting, from one that was fixed."""
