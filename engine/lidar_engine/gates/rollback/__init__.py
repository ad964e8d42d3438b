"""Saving a work tree and putting it back. Private; `keeper` is the way in."""
