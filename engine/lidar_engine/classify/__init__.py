"""Whether a message may lead to a change of code. Rules only: no network and no model."""

from lidar_engine.classify.intent import classify

__all__ = ["classify"]
