"""Finds people in an image, and describes how they look."""

from heeler_server.vision.loading import load_vision
from heeler_server.vision.vision import Vision

__all__ = ["Vision", "load_vision"]
