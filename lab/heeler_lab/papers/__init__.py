"""The experiments of the two papers, rerun on the footage that we have."""
