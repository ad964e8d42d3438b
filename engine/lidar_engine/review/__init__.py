"""The review of a change: security, correctness and style."""
