"""Secrets, certificates, and who may call what."""
