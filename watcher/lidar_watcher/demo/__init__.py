"""`demo`: a scripted agent at work in a temporary project. Only its edits are scripted."""
