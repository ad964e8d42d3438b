"""The project's files as they are on disk, and how we hear of changes."""
