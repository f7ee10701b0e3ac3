"""The controller of van Hoof 2011, section 4.2.2."""

import math

from heeler.types.box import Box
from heeler_robot.bases.base import Velocity
from heeler_robot.cameras.lens import FACE_HEIGHT_M, Lens
from heeler_robot.following.controller import FollowSettings, Goal, Motion, Steering, clip
from heeler_robot.following.easing import Easing, face_toward

TURN_M_S_PER_RAD = 0.1
FORWARD_M_S_PER_PX = 0.003
TOP_SPEED_M_S = 0.2
PIONEER_WHEEL_TRACK_M = 0.33


def thesis_velocity(settings: FollowSettings, lens: Lens, box: Box, size_m: float | None) -> Velocity:
    """Each wheel gets the sum of a turning and a forward proportional controller."""
    right_of_centre_rad = math.atan((box.centre[0] - lens.size[0] / 2) / lens.focal_px)
    turning_m_s = TURN_M_S_PER_RAD * right_of_centre_rad
    forward_m_s = 0.0
    if size_m is not None:
        depth_m = lens.projection[2] @ (settings.distance_m, 0, FACE_HEIGHT_M - lens.settings.height_m)
        too_small_px = (lens.focal_px * size_m / depth_m - box.side) * settings.thesis_width_px / lens.size[0]
        forward_m_s = clip(FORWARD_M_S_PER_PX * too_small_px, 0, TOP_SPEED_M_S)
    left_m_s, right_m_s = forward_m_s + turning_m_s, forward_m_s - turning_m_s
    return Velocity(forward_m_s, (right_m_s - left_m_s) / PIONEER_WHEEL_TRACK_M)


class ThesisController:
    """Steers by the box alone. With no box it only turns to look."""

    drives_unseen = False

    def __init__(self, settings: FollowSettings) -> None:
        self._settings = settings
        self._easing = Easing(settings)

    def steer(self, goal: Goal, motion: Motion) -> Steering:
        if (seen := goal.sighting) is None:
            return Steering(self._easing.turn(face_toward(goal, motion, self._settings), motion))
        velocity = thesis_velocity(self._settings, seen.lens, seen.box, seen.size_m)
        return Steering(Velocity(min(velocity.speed_m_s, goal.top_speed_m_s), velocity.turn_rad_s))

    def halt(self) -> None:
        self._easing.halt()
