"""Joins the tracker to the base: odometry goes in before a frame is tracked, and an order comes out after."""

from heeler.types.arrays import Warp
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import BaseStatus
from heeler_robot.bases.base import Base, DriveCommand, Pose, Reading, Velocity
from heeler_robot.cameras.lens import CameraSettings, Lens, Place
from heeler_robot.following.controllers import (
    SMOOTHING_S,
    FollowSettings,
    PersonFilter,
    eased,
    smooth_velocity,
    swerve_rad,
    thesis_velocity,
    turn_toward,
)
from heeler_robot.following.odometry import Odometry, turn_between

PAUSE_AFTER_LOSS_S = 0.5
"""The base comes to rest before it looks round."""
LONGEST_STEP_S = 0.2
"""A late frame earns no more acceleration than this much time would."""

STANDING = {
    LockState.NONE: "there is no target",
    LockState.UNCONFIRMED: "the target is not confirmed",
    LockState.DISPUTED: "the server does not bear the target out",
}
UNVERIFIED = "the target's identity has to be checked"
UNSEEN = "the target is not in sight"
UNSIZED = "the target is not known to be a face; for an object, set follow.target_size_m"


class Pilot:
    """Call `sense` and then `steer`, once a frame."""

    def __init__(self, base: Base, camera_settings: CameraSettings, follow_settings: FollowSettings) -> None:
        self.base = base
        self.readings: list[Reading] = []
        self._camera, self._settings = camera_settings, follow_settings
        self._lens = Lens(camera_settings, (1, 1))
        self._odometry = Odometry()
        self._now_s = 0.0
        self._step_s = 0.0
        self._pose_at_capture: Pose | None = None
        self._trail: PersonFilter | None = None
        self._lost_at_s: float | None = None
        self._velocity = Velocity.ZERO
        self._swerve_rad = 0.0
        self._waiting: str | None = None

    def sense(self, frame: Frame, now_s: float) -> Warp | None:
        """Take the base's readings, and say how its turn since the last frame has moved the image."""
        self.readings = self.base.readings(now_s)
        self._odometry.add(self.readings)
        self._step_s, self._now_s = min(max(now_s - self._now_s, 0), LONGEST_STEP_S), now_s
        if frame.size != self._lens.size:
            self._lens, self._pose_at_capture = Lens(self._camera, frame.size), None
        before, after = self._pose_at_capture, self._odometry.pose(self._exposed_at_s(frame))
        self._pose_at_capture = after
        if before is None or after is None or not self._settings.odometry:
            return None
        turn_rad = turn_between(before, after)
        return self._lens.turn_warp(turn_rad) if turn_rad else None

    def steer(
        self, frame: Frame, estimate: Estimate, lock: LockState, face_share: float | None
    ) -> DriveCommand:
        """`face_share` is the side of the detector's box over the estimate's, if the target is a face."""
        pose = self._odometry.pose(self._now_s)
        size_m = self._camera.face_size_m / face_share if face_share else self._settings.target_size_m
        if estimate.box is not None:
            self._lost_at_s = None
        elif self._lost_at_s is None:
            self._lost_at_s = self._now_s

        range_m = None
        if lock in STANDING or pose is None or self._pose_at_capture is None:
            self._trail, self._velocity = None, Velocity.ZERO
            self._waiting = STANDING.get(lock)
        elif estimate.state is State.TRACKING and estimate.box is not None:
            seen = self._place(estimate.box, size_m)
            trail = self._extend_trail(self._pose_at_capture, seen, self._exposed_at_s(frame))
            if self._settings.controller == "thesis":
                self._velocity = thesis_velocity(self._settings, self._lens, estimate.box, size_m)
            else:
                self._velocity = self._pursue(trail, pose, advance=size_m is not None)
            range_m, self._waiting = (seen.range_m, None) if size_m else (None, UNSIZED)
            if not lock.may_approach:
                self._velocity, self._waiting = Velocity(0.0, self._velocity.turn_rad_s), UNVERIFIED
        else:
            self._velocity, self._waiting = self._look(pose), UNSEEN

        order = DriveCommand(self._velocity, frame.captured_at_s, range_m)
        self.base.drive(order)
        return order

    def forget(self) -> None:
        """The target has changed, so where the last one was heading no longer matters."""
        self._trail = None

    def status(self) -> BaseStatus:
        reading = self._odometry.newest(self._now_s)
        if reading is None:
            return BaseStatus(False, 0.0, 0.0, None, self.base.latched, self.base.holding)
        return BaseStatus(
            connected=True,
            speed_m_s=reading.velocity.speed_m_s,
            turn_rad_s=reading.velocity.turn_rad_s,
            battery_v=reading.battery_v,
            latched=self.base.latched,
            holding=self.base.holding or self._waiting,
        )

    def _exposed_at_s(self, frame: Frame) -> float:
        return frame.captured_at_s - self._camera.lag_s

    def _place(self, box: Box, size_m: float | None) -> Place:
        if size_m is None:
            return Place(self._settings.distance_m, self._lens.bearing_rad(box))
        return self._lens.locate(box, size_m)

    def _extend_trail(self, pose: Pose, place: Place, at_s: float) -> PersonFilter:
        if self._trail is None:
            self._trail = PersonFilter(pose, place, at_s)
        self._trail.see(pose, place, at_s)
        return self._trail

    def _pursue(self, trail: PersonFilter, pose: Pose, advance: bool) -> Velocity:
        place, pace_m_s = trail.place(pose, self._now_s), trail.pace_m_s(pose, self._now_s)
        if (
            advance
            and place.range_m > self._settings.distance_m
            and (reading := self._odometry.newest(self._now_s))
        ):
            self._swerve_rad += (
                (swerve_rad(place, reading.echoes) - self._swerve_rad) * self._step_s / SMOOTHING_S
            )
        else:
            self._swerve_rad *= 1 - self._step_s / SMOOTHING_S
        place = Place(place.range_m, place.bearing_rad + self._swerve_rad)
        wish = smooth_velocity(self._settings, place, *pace_m_s)
        velocity = eased(self._settings, self._velocity, wish, self._step_s)
        return velocity if advance and not self.base.latched else Velocity(0.0, velocity.turn_rad_s)

    def _look(self, pose: Pose) -> Velocity:
        """Turn on the spot toward where the person was heading when last seen."""
        if self._trail is None:
            return Velocity.ZERO
        if self._lost_at_s is not None:
            looked_s = self._now_s - self._lost_at_s - PAUSE_AFTER_LOSS_S
            if not 0 <= looked_s < self._settings.look_s:
                return Velocity.ZERO
        wish = Velocity(0.0, turn_toward(self._settings, self._trail.place(pose, self._now_s).bearing_rad))
        return Velocity(0.0, eased(self._settings, self._velocity, wish, self._step_s).turn_rad_s)
