"""Heeler beside its peers: accuracy under emulated links, speed and memory."""
