"""Values and small functions that every layer uses. Standard library only."""
