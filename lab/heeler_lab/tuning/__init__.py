"""Learning a tracker's sigmas and weights from labelled footage."""
