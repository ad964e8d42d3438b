"""Which checkers a project gets."""
