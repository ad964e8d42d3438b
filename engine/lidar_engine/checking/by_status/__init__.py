"""Commands that run as they are written, and are judged by their exit status: CI checks, above all."""
