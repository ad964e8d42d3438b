"""Which errors a branch introduced: the work tree against a checked copy of its merge base."""
