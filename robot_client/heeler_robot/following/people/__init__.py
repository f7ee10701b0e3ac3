"""Where the person and the others are on the floor, and where they have been."""
