"""Saving a work tree and putting it back. Private; `locked_tree` is the way in."""
