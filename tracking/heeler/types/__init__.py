"""Plain data that every part shares, with no algorithms."""
