"""The daemon and its front ends. Nothing here is a public Python API."""
