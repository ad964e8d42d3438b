"""The answer to each request: one module each, with a function `handle`."""
