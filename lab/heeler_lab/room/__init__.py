"""The files round the 3D tracker: calibration, videos, CSV and the floor plan."""
