"""Checks that the picture moves as the wheels do."""
