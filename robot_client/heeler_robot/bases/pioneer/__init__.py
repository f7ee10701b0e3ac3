"""The driver for Pioneer 2 and 3 bases (P2OS, AROS and ARCOS firmware)."""
