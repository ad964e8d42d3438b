"""The project's own checks: finding their commands, and choosing which a warm checker answers for."""
