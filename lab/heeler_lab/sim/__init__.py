"""A simulated Pioneer, in a simulated building, with people to follow and a camera to see them."""
