"""From a box in the image to a velocity for the wheels."""
