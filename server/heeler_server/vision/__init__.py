"""Finds people in an image, and describes how they look."""

from heeler_server.vision.vision import Vision, load_vision

__all__ = ["Vision", "load_vision"]
