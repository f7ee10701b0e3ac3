"""Everything offline: replay, simulation, training, evaluation and the papers' experiments."""
