"""Finds the files that an edit of a TypeScript module can affect, from syntax alone and for every version.

Whatever the analysis does not understand counts as affected.
"""
