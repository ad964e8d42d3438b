"""A delta as text, within a budget."""
