"""The answer to each request."""
