"""Tracks everybody in a robot's frames, and decides which track is the target."""
