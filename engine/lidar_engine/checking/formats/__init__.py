"""Parsers for the forms of output that many tools share."""
