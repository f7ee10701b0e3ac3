"""What `heeler bench` measures."""
