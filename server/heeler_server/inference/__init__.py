"""Where the server's networks run, and which of them it has so far."""
