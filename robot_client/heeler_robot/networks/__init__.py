"""The robot's small networks: fetched from its server, verified, and kept on disk."""
