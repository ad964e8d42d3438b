"""Agent clients: one module each, and the hook and install code that they share."""
