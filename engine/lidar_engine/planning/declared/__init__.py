"""The checks that a project declares in its workflows, recipes and hooks. They are read, and never run."""
