"""Cues: each scores all particles of a frame in one call."""
