"""Where the person is on the floor, how they move, and how sure that is."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from heeler.types.arrays import Floats

ACCELERATION_M2_S3 = 0.8
"""The density of the noise in a walker's acceleration. More follows a turn sooner, and passes on
more noise."""
FIRST_SPEED_SD_M_S = 0.7
LEGS_M = 0.13
"""From the front of somebody's legs to their middle."""
SLOW_M_S, TURNING_S = 0.5, 0.4
"""A slower walker's course is mostly noise. Their rate of turn is averaged over that time."""
FASTEST_WALK_M_S = 2.2
OUTLIER_SDS = 2.5
"""A measurement further off than this counts as if it were that much less sure."""
LONGEST_GAP_S = 1.2
"""The person is taken to walk straight on for no longer than this."""
LONGEST_JUMP_M = 0.7
"""A sighting this far from where it was expected, beyond its own error, starts the track afresh."""


class Measured(NamedTuple):
    """A place, whose error differs along the line of sight and across it."""

    place: complex
    along_rad: float
    along_sd_m: float
    across_sd_m: float
    at_s: float


class PersonFilter:
    """A Kalman filter with constant velocity. Points are x + iy by odometry, so the robot's motion is no
    disturbance."""

    def __init__(
        self, place: complex, sd_m: float, at_s: float, noise_m2_s3: float = ACCELERATION_M2_S3
    ) -> None:
        self._noise_m2_s3 = noise_m2_s3
        self._mean = np.array([place.real, place.imag, 0, 0])
        self._covariance = np.diag([sd_m, sd_m, FIRST_SPEED_SD_M_S, FIRST_SPEED_SD_M_S]) ** 2
        self.seen_at_s = at_s
        self.turn_rad_s = 0.0
        """How fast their course has lately changed."""

    @property
    def velocity(self) -> complex:
        velocity = complex(*self._mean[2:].tolist())
        return velocity / max(1, abs(velocity) / FASTEST_WALK_M_S)

    def place(self, at_s: float) -> complex:
        return complex(*self._mean[:2].tolist()) + self.velocity * min(at_s - self.seen_at_s, LONGEST_GAP_S)

    def spread_m(self, at_s: float) -> float:
        """The standard deviation of the place, in the direction in which it is greatest."""
        return _greatest_sd(self._predicted(at_s - self.seen_at_s)[1][:2, :2])

    @property
    def velocity_sd_m_s(self) -> float:
        """In the direction in which it is greatest."""
        return _greatest_sd(self._covariance[2:, 2:])

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Places and velocities that they may have had when they were last seen."""
        states = self._mean + rng.standard_normal((count, 4)) @ np.linalg.cholesky(self._covariance).T
        places, velocities = states.view(complex).T
        return places.copy(), velocities.copy()

    def continues(self, place: complex, sd_m: float, at_s: float) -> bool:
        """Whether a sighting can be the same walk, carried on."""
        gap_s = at_s - self.seen_at_s
        return gap_s <= LONGEST_GAP_S and abs(place - self.place(at_s)) < LONGEST_JUMP_M + 2 * sd_m + gap_s

    def surprise_sds(self, measured: Measured) -> float:
        """How far it is from what was expected, in standard deviations."""
        place, along_rad, along_sd_m, across_sd_m, at_s = measured
        mean, covariance = self._predicted(max(at_s - self.seen_at_s, 0))
        (xx, xy), (_, yy) = covariance[:2, :2].tolist()
        along = cmath.rect(1, along_rad)
        surprise = (place - complex(*mean[:2])) / along
        along_m2 = xx * along.real**2 + 2 * xy * along.real * along.imag + yy * along.imag**2
        variances = along_m2 + along_sd_m**2, xx + yy - along_m2 + across_sd_m**2
        return math.sqrt(surprise.real**2 / variances[0] + surprise.imag**2 / variances[1])

    def see(self, measured: Measured) -> None:
        place, along_rad, along_sd_m, across_sd_m, at_s = measured
        step_s, before = max(at_s - self.seen_at_s, 0), self.velocity
        self._mean, self._covariance = self._predicted(step_s)
        self.seen_at_s = max(at_s, self.seen_at_s)
        along = cmath.rect(1, along_rad)
        self._measure(place, along, along_sd_m, 0)
        self._measure(place, 1j * along, across_sd_m, 0)
        turned_rad = (self.velocity * before.conjugate()).imag / max(abs(before), SLOW_M_S) ** 2
        self.turn_rad_s += (turned_rad - self.turn_rad_s * step_s) / (TURNING_S + step_s)

    def hear(self, place: complex, along_rad: float, sd_m: float, at_s: float) -> None:
        """A range sensor's return, which says how far along its line the person is, and nothing else."""
        self._measure(place, cmath.rect(1, along_rad), sd_m, at_s - self.seen_at_s)

    def _measure(self, place: complex, axis: complex, sd_m: float, later_s: float) -> None:
        row = np.array([axis.real, axis.imag, axis.real * later_s, axis.imag * later_s])
        surprise_m = (place * axis.conjugate()).real - row @ self._mean
        leverage = self._covariance @ row
        variance = max(row @ leverage + sd_m**2, (surprise_m / OUTLIER_SDS) ** 2)
        self._mean = self._mean + leverage * (surprise_m / variance)
        self._covariance = self._covariance - leverage[:, None] * (leverage / variance)

    def _predicted(self, step_s: float) -> tuple[Floats, Floats]:
        move = np.array([[1, 0, step_s, 0], [0, 1, 0, step_s], [0, 0, 1, 0], [0, 0, 0, 1]])
        place, both, speed = (self._noise_m2_s3 * step_s**power / power for power in (3, 2, 1))
        noise = np.array([[place, 0, both, 0], [0, place, 0, both], [both, 0, speed, 0], [0, both, 0, speed]])
        return move @ self._mean, move @ self._covariance @ move.T + noise


def _greatest_sd(covariance: Floats) -> float:
    (xx, xy), (_, yy) = covariance.tolist()
    return math.sqrt((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))
