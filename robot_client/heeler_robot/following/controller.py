"""What a controller is given and what it returns, and the settings of following."""

import math
from typing import Literal, NamedTuple, Protocol

from pydantic import Field

from heeler.settings import Settings
from heeler_robot.bases.base import BaseLimits, Velocity
from heeler_robot.following.ranging import Sighting


class FollowSettings(Settings):
    """How the robot follows."""

    controller: Literal["smooth", "thesis"] = "smooth"
    """`smooth` plans a path at the person's pace. `thesis` is the two proportional controllers of van Hoof
    4.2.2."""
    distance_m: float = Field(1.0, ge=0.5, le=5)
    """How close the robot comes, along the floor from the camera."""
    max_speed_m_s: float | None = Field(None, ge=0, le=2)
    """Lowers the top speed. Only `safety.max_speed_m_s` raises it."""
    max_turn_rad_s: float | None = Field(None, gt=0, le=2.5)
    """Lowers the top rate of turn."""
    acceleration_m_s2: float = Field(1.0, gt=0, le=2)
    """How briskly `smooth` speeds up. It slows at twice this; a stop is immediate."""
    jerk_m_s3: float = Field(8.0, ge=0.5, le=50)
    """How quickly `smooth` changes its acceleration."""
    turn_acceleration_rad_s2: float | None = Field(None, gt=0, le=10)
    """How briskly `smooth` changes its rate of turn. Unless it is set, it is 3, or 4 at the highest default
    rate of turn."""
    target_size_m: float | None = Field(None, gt=0, le=3)
    """For an object that nobody carries: the square root of its box's width times its height. Without it
    the robot turns to such a target and does not advance."""
    search_m: float = Field(6.0, ge=0, le=10)
    """How far the robot may drive to where it last saw somebody who walked out of view. 0 turns that off."""
    look_s: float = Field(4.0, ge=0, le=30)
    """How long after a loss the robot may turn toward where the person went."""
    odometry: bool = True
    """Tell the tracker how the robot's own turn has moved the image."""
    thesis_width_px: int = Field(1920, ge=16)
    """`thesis` counts its error in pixels of an image this wide, whatever the camera's resolution."""


class Goal(NamedTuple):
    """Where to go and what to look at. Points and velocities are x + iy by odometry."""

    place: complex
    velocity: complex
    stand_off_m: float
    """How far short of `watch` to stop."""
    top_speed_m_s: float
    """0 allows only a turn on the spot."""
    watch: complex
    """The point to keep in view, which moves at `velocity`."""
    sighting: Sighting | None = None
    """The person in this frame, if they are in it."""
    watch_weight: float = 1.0
    """From 0 to 1: how much keeping `watch` in view counts against keeping to the trail."""
    searching: bool = False
    """Drive only where somebody has walked or the sensors show free floor, and not past `place`."""
    unseen_s: float = 0.0
    """How long the person has been out of the picture."""


class Motion(NamedTuple):
    """The base just now."""

    at: complex
    heading_rad: float
    velocity: Velocity
    limits: BaseLimits
    step_s: float
    """Since the last frame."""


class Steering(NamedTuple):
    """A controller's answer."""

    velocity: Velocity
    waiting: str | None = None
    """Why it does not advance, if it could."""
    plan: tuple[complex, ...] = ()


class Controller(Protocol):
    """Turns a goal into a velocity, once a frame."""

    drives_unseen: bool
    """Whether it can drive to somebody who is not in the present frame."""

    def steer(self, goal: Goal, motion: Motion) -> Steering: ...

    def halt(self) -> None:
        """The base has been told to stand, so the next move starts from rest."""


def top_turn_rad_s(settings: FollowSettings, motion: Motion) -> float:
    return min(settings.max_turn_rad_s or math.inf, motion.limits.top_turn_rad_s)


def turn_acceleration_rad_s2(settings: FollowSettings, motion: Motion) -> float:
    return settings.turn_acceleration_rad_s2 or clip(top_turn_rad_s(settings, motion) + 1.8, 3.0, 4.0)


def clip(value: float, lowest: float, highest: float) -> float:
    return float(min(max(value, lowest), highest))
