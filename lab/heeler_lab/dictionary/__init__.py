"""Harvest patches from footage, and learn a dictionary from them."""
