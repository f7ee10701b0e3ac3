"""What the server keeps about each named person."""
