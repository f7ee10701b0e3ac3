"""State estimation that knows nothing of images."""
