"""A project's files and their text: which there are, their lines, syntax and symbols."""
