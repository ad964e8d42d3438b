"""One daemon per project: it owns the watcher, the warm checkers and the sessions."""
