"""The controllers that turn a sighting of the person into a wish for the wheels."""

import cmath
import math
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from heeler.settings import Settings
from heeler.types.box import Box
from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.cameras.lens import FACE_HEIGHT_M, Lens, Place

THESIS_TURN_M_S_PER_RAD = 0.1
THESIS_FORWARD_M_S_PER_PX = 0.003
THESIS_TOP_SPEED_M_S = 0.2
PIONEER_WHEEL_TRACK_M = 0.33

RANGE_GAIN_PER_S = 1.0
BEARING_GAIN_PER_S = 3.0
CLOSE_ENOUGH_M = 0.05
CLOSE_ENOUGH_RAD = math.radians(1.5)
SMOOTHING_S = 0.3
"""The time over which sightings are averaged."""
LONGEST_GAP_S = 1.0
LONGEST_JUMP_M = 0.7
"""Sightings further apart than either say nothing about the person's velocity."""
FASTEST_WALK_M_S = 2.0
BERTH_M = 0.45
"""How far from an echo the base's centre would like to pass."""
SWERVE_RANGE_M = 1.1
OWN_ECHO_M = 0.45
"""An echo this close to the person is the person."""
WIDEST_SWERVE_RAD = math.radians(11)


class FollowSettings(Settings):
    controller: Literal["smooth", "thesis"] = "smooth"
    """`smooth` matches the person's pace. `thesis` is the two proportional controllers of van Hoof 4.2.2."""
    distance_m: float = Field(1.0, ge=0.5, le=5)
    """How close the robot comes, along the floor from the camera."""
    max_speed_m_s: float = Field(0.4, ge=0, le=1.5)
    """Top forward speed. The safety rules may allow less."""
    max_turn_rad_s: float = Field(1.2, gt=0, le=2.5)
    """Top rate of turn."""
    acceleration_m_s2: float = Field(0.5, gt=0, le=2)
    """How briskly `smooth` speeds up. It slows at twice this; a stop is immediate."""
    turn_acceleration_rad_s2: float = Field(3.0, gt=0, le=10)
    """How briskly `smooth` changes its rate of turn."""
    target_size_m: float | None = Field(None, gt=0, le=3)
    """For a target that is not a face: the square root of its box's width times its height. Without it
    the robot turns to such a target and does not advance."""
    look_s: float = Field(4.0, ge=0, le=30)
    """How long after a loss the robot may turn toward where the person went."""
    odometry: bool = True
    """Tell the tracker how the robot's own turn has moved the image."""
    thesis_width_px: int = Field(1920, ge=16)
    """`thesis` counts its error in pixels of an image this wide, whatever the camera's resolution."""


def thesis_velocity(settings: FollowSettings, lens: Lens, box: Box, size_m: float | None) -> Velocity:
    """Van Hoof 2011, 4.2.2: each wheel gets the sum of a turning and a forward proportional controller."""
    right_of_centre_rad = math.atan((box.centre[0] - lens.size[0] / 2) / lens.focal_px)
    turning_m_s = THESIS_TURN_M_S_PER_RAD * right_of_centre_rad
    forward_m_s = 0.0
    if size_m is not None:
        depth_m = lens.projection[2] @ (settings.distance_m, 0, FACE_HEIGHT_M - lens.settings.height_m)
        too_small_px = (lens.focal_px * size_m / depth_m - box.side) * settings.thesis_width_px / lens.size[0]
        forward_m_s = _clip(THESIS_FORWARD_M_S_PER_PX * too_small_px, 0, THESIS_TOP_SPEED_M_S)
    left_m_s, right_m_s = forward_m_s + turning_m_s, forward_m_s - turning_m_s
    speed_m_s = min(forward_m_s, settings.max_speed_m_s)
    return Velocity(speed_m_s, (right_m_s - left_m_s) / PIONEER_WHEEL_TRACK_M)


class PersonFilter:
    """Where the person is on the floor and how they move, as x + iy in the odometry's axes.

    A critically damped alpha-beta filter. In these axes the robot's own motion is no disturbance.
    """

    def __init__(self, pose: Pose, place: Place, at_s: float) -> None:
        self._position_m = _on_floor(pose, place)
        self._velocity_m_s = 0j
        self.seen_at_s = at_s

    def see(self, pose: Pose, place: Place, at_s: float) -> None:
        step_s = at_s - self.seen_at_s
        expected_m = self._position_m + self._velocity_m_s * step_s
        surprise_m = _on_floor(pose, place) - expected_m
        if step_s > LONGEST_GAP_S or abs(surprise_m) > LONGEST_JUMP_M:
            self._position_m, self._velocity_m_s = expected_m + surprise_m, 0j
        elif step_s > 0:
            memory = math.exp(-step_s / SMOOTHING_S)
            self._position_m = expected_m + (1 - memory**2) * surprise_m
            self._velocity_m_s += (1 - memory) ** 2 / step_s * surprise_m
            self._velocity_m_s /= max(1, abs(self._velocity_m_s) / FASTEST_WALK_M_S)
        self.seen_at_s = at_s

    def place(self, pose: Pose, at_s: float) -> Place:
        """Where the person is by now, seen from `pose`."""
        offset_m = self._offset_m(pose, at_s)
        bearing_rad = cmath.phase(offset_m) - pose.heading_rad
        return Place(abs(offset_m), math.remainder(bearing_rad, math.tau))

    def pace_m_s(self, pose: Pose, at_s: float) -> tuple[float, float]:
        """The person's speed away from `pose`, and across its line of sight to the left."""
        offset_m = self._offset_m(pose, at_s)
        pace = self._velocity_m_s * offset_m.conjugate() / max(abs(offset_m), CLOSE_ENOUGH_M)
        return pace.real, pace.imag

    def _offset_m(self, pose: Pose, at_s: float) -> complex:
        walked_m = self._velocity_m_s * min(at_s - self.seen_at_s, LONGEST_GAP_S)
        return self._position_m + walked_m - complex(pose.x_m, pose.y_m)


def smooth_velocity(settings: FollowSettings, place: Place, away_m_s: float, across_m_s: float) -> Velocity:
    """Match the person's pace, and close what error remains in range and in bearing."""
    gap_m = place.range_m - settings.distance_m
    speed_m_s = 0.0
    if gap_m > 0:
        speed_m_s = away_m_s + RANGE_GAIN_PER_S * max(gap_m - CLOSE_ENOUGH_M, 0)
    facing = max(math.cos(place.bearing_rad), 0) ** 2
    sweep_rad_s = across_m_s / max(place.range_m, settings.distance_m)
    return Velocity(
        _clip(speed_m_s, 0, settings.max_speed_m_s) * facing,
        turn_toward(settings, place.bearing_rad, sweep_rad_s),
    )


def swerve_rad(place: Place, echoes: Iterable[tuple[float, float]]) -> float:
    """How far left of the person to aim, so that a cut corner does not end at a doorpost.

    The echo that intrudes most on each side pushes. The sum is small enough to keep the person in view.
    """
    push_left_rad = push_right_rad = 0.0
    for ahead_m, left_m in echoes:
        echo = complex(ahead_m, left_m) * cmath.rect(1, -place.bearing_rad)
        range_m, bearing_rad = cmath.polar(echo)
        if range_m < min(SWERVE_RANGE_M, place.range_m) and abs(echo - place.range_m) > OWN_ECHO_M:
            push_rad = math.asin(BERTH_M / max(range_m, BERTH_M)) - abs(bearing_rad)
            if bearing_rad < 0:
                push_left_rad = max(push_left_rad, push_rad)
            else:
                push_right_rad = max(push_right_rad, push_rad)
    return _clip((push_left_rad - push_right_rad) / 2, -WIDEST_SWERVE_RAD, WIDEST_SWERVE_RAD)


def turn_toward(settings: FollowSettings, bearing_rad: float, sweep_rad_s: float = 0.0) -> float:
    error_rad = bearing_rad - _clip(bearing_rad, -CLOSE_ENOUGH_RAD, CLOSE_ENOUGH_RAD)
    limit = settings.max_turn_rad_s
    return _clip(sweep_rad_s + BEARING_GAIN_PER_S * error_rad, -limit, limit)


def eased(settings: FollowSettings, last: Velocity, wish: Velocity, step_s: float) -> Velocity:
    """As near to `wish` as the limits on acceleration allow."""
    gain_m_s = settings.acceleration_m_s2 * step_s
    gain_rad_s = settings.turn_acceleration_rad_s2 * step_s
    return Velocity(
        _clip(wish.speed_m_s, last.speed_m_s - 2 * gain_m_s, last.speed_m_s + gain_m_s),
        _clip(wish.turn_rad_s, last.turn_rad_s - gain_rad_s, last.turn_rad_s + gain_rad_s),
    )


def _on_floor(pose: Pose, place: Place) -> complex:
    return complex(pose.x_m, pose.y_m) + cmath.rect(place.range_m, pose.heading_rad + place.bearing_rad)


def _clip(value: float, lowest: float, highest: float) -> float:
    return float(min(max(value, lowest), highest))
