"""Results that are kept by the content of their inputs, for all worktrees of a repository."""
