"""Measures a camera's field of view, tilt and lag from how its picture moves as the base turns."""

from typing import NamedTuple

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.motion.field import explained_share, focal_widths
from heeler_robot.cameras.motion.optical_flow import Flow
from heeler_robot.cameras.motion.wheel_history import WheelHistory

FIELDS_OF_VIEW_DEG = np.arange(38.0, 124.0, 4.0)
PITCHES_DEG = np.arange(-12.0, 61.0, 6.0)
LAG_STEP_S = 0.04
MORE_LAG_S = 0.8
"""How far past the settings' lag is searched."""
LEAST_TURN_RAD = 0.05
"""Between two looks. In a slower turn, the parallax of driving ahead is mistaken for it."""
WANTED_TURN_RAD = 1.5
WANTED_FLOWS = 20
LEAST_FIT = 0.5
LEAST_LAG_CONTRAST = 0.1
"""A steady turn fits every lag alike, and so measures none."""
TOLERANCE_PX, TOLERANCE_SHARE = 0.4, 0.15
NOTABLE_DEG, NOTABLE_PITCH_DEG, NOTABLE_LAG_S = 6.0, 8.0, 0.08
"""Smaller differences from the settings are within the error of the measurement."""


class MeasuredCamera(NamedTuple):
    """Named as the settings are."""

    field_of_view_deg: float
    pitch_deg: float
    lag_s: float

    def corrections(self, settings: CameraSettings) -> list[str]:
        """Each setting that is clearly off, as it should read."""
        return [
            f"camera.{name} = {value:.{digits}f}"
            for name, value, notable, digits in zip(
                self._fields, self, (NOTABLE_DEG, NOTABLE_PITCH_DEG, NOTABLE_LAG_S), (0, 0, 2), strict=True
            )
            if abs(value - getattr(settings, name)) > notable
        ]


class SelfCalibration:
    """A grid search, spread over many frames. The result is as true as the odometry's heading."""

    def __init__(self, settings: CameraSettings) -> None:
        self._lags_s = np.arange(0, settings.lag_s + MORE_LAG_S, LAG_STEP_S)
        self._fits = np.zeros((len(FIELDS_OF_VIEW_DEG), len(PITCHES_DEG), len(self._lags_s)))
        self._flows, self._turned_rad = 0, 0.0

    def add(self, flow: Flow, wheels: WheelHistory, from_s: float, to_s: float) -> MeasuredCamera | None:
        """The measurement, once there is enough for one."""
        turns_rad, advances_m = wheels.motion(from_s - self._lags_s, to_s - self._lags_s)
        if abs(turns_rad).max() < LEAST_TURN_RAD:
            return None
        tolerances = TOLERANCE_PX * flow.pixel + TOLERANCE_SHARE * np.hypot(*flow.shifts.T)
        pitches_rad = np.radians(PITCHES_DEG)
        for fits, degrees in zip(self._fits, FIELDS_OF_VIEW_DEG, strict=True):
            fits += explained_share(
                flow.places,
                flow.shifts,
                tolerances,
                focal_widths(degrees),
                pitches_rad,
                turns_rad,
                advances_m,
            )
        self._flows, self._turned_rad = self._flows + 1, self._turned_rad + abs(turns_rad).mean()
        if self._flows < WANTED_FLOWS or self._turned_rad < WANTED_TURN_RAD:
            return None
        fits = self._fits / self._flows
        by_lag = fits.max(axis=(0, 1))
        if by_lag.max() < LEAST_FIT or np.ptp(by_lag) < LEAST_LAG_CONTRAST:
            return None
        return MeasuredCamera(
            _peak(FIELDS_OF_VIEW_DEG, fits.max(axis=(1, 2))),
            _peak(PITCHES_DEG, fits.max(axis=(0, 2))),
            _peak(self._lags_s, by_lag),
        )


def _peak(grid: Floats, fits: Floats) -> float:
    """The top of a parabola through the best three."""
    best = int(fits.argmax())
    if best in (0, len(grid) - 1):
        return float(grid[best])
    left, middle, right = fits[best - 1 : best + 2]
    return float(grid[best] + (grid[1] - grid[0]) * (right - left) / (2 * (2 * middle - left - right)))
