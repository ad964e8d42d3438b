"""What the daemon does unasked."""
