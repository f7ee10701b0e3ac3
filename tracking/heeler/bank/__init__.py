"""What is remembered of a target, during a run and between runs."""
