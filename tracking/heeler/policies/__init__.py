"""What the tracker does with each frame and each piece of feedback."""
