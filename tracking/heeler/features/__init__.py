"""Functions from pixels to arrays, which keep no state."""
