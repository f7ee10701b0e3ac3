"""Version 1 of the wire contract. `python protos/generate.py` writes the stubs in this folder."""
