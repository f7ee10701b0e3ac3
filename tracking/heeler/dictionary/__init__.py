"""A learned picture of heads in general (Barnard, Wang, Kittler, Naqvi and Chambers, 2012)."""

from heeler.dictionary.dictionary import Dictionary

__all__ = ["Dictionary"]
