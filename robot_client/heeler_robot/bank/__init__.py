"""The robot's copy of the server's bank."""
