"""Private copies of a project's tree, present or earlier, in which commands may write."""
