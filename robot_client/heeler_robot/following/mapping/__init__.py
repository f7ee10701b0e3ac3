"""What stands still round the base, as the range sensors have it."""
