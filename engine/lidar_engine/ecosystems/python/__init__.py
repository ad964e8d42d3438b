"""What the Python tools share: virtual environments, packages, and where imports lead."""
