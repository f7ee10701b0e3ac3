"""The rules that have the last word on every move, and the stops that latch."""
