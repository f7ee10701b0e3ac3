"""Walks in closed loop on the virtual clock: who follows, how a walk is judged, and the sets of them."""
