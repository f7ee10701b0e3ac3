"""The robot's end of the link to its server."""
