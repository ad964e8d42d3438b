"""Checkers, the delta, review and gates. Only `lidar_engine.gates` is public."""

__version__ = "0.3.0"
