"""What kind of thing is boxed, and what follows from that."""
