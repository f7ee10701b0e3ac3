"""Everybody in the picture, and the chance that each is the target."""
