"""Joins the tracker to the base: odometry goes in before a frame is tracked, and an order comes out after."""

import math

from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler.types.estimate import Estimate
from heeler.types.floor import FloorView, Point
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import BaseStatus
from heeler_robot.bases.base import Base, DriveCommand, Pose, Reading, Velocity
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.following.controller import Controller, FollowSettings, Goal, Motion, Steering
from heeler_robot.following.floor import Floor
from heeler_robot.following.odometry import Odometry, turn_between
from heeler_robot.following.ranging import Ranging, Sighting
from heeler_robot.following.search import CornerSearch
from heeler_robot.following.smooth import SmoothController
from heeler_robot.following.thesis import ThesisController

COAST_S, WALKING_M_S = 0.8, 0.15
"""How long the base keeps moving after somebody hidden whom the tracker still holds, if they
walked this fast."""
PAUSE_AFTER_LOSS_S = 0.5
"""The base comes to rest before it looks round."""
LONGEST_STEP_S = 0.2
"""A late frame earns no more acceleration than this much time would."""
STALL_S = 0.5
"""After this long without a frame, nobody knows how the person left."""
BLIND_LEVELS = 5.0
"""A picture whose grey levels spread less than this shows nothing: the lens is covered or the
light is out."""
VIEW_PERIOD_S = 0.19

STANDING = {
    LockState.NONE: "there is no target",
    LockState.UNCONFIRMED: "the target is not confirmed",
    LockState.DISPUTED: "the server does not bear the target out",
}
UNVERIFIED = "the target's identity has to be checked"
UNSEEN = "the target is not in sight"
NOT_FOUND = "the person walked out of view, and was not found where they were last seen"
UNSIZED = "the target is not known to be a person; for an object, set follow.target_size_m"


class Pilot:
    """Call `sense` and then `steer`, once a frame."""

    def __init__(self, base: Base, camera_settings: CameraSettings, follow_settings: FollowSettings) -> None:
        self.base = base
        self.readings: list[Reading] = []
        self.ranging = Ranging(follow_settings.target_size_m)
        self.camera_fault: str | None = None
        """Why the picture cannot be trusted. While this is set, the base neither moves nor turns."""
        self.camera, self._settings = camera_settings, follow_settings
        self._lens = Lens(camera_settings, (1, 1))
        self._odometry = Odometry()
        self.person: Point | None = None
        """Where the last frame showed the target, from the base as it stood at the end of that step."""
        self._search = CornerSearch(follow_settings, camera_settings.field_of_view_deg)
        self._now_s = self._step_s = 0.0
        self._pose_at_capture: Pose | None = None
        self._lost_at_s: float | None = None
        self._steering = Steering(Velocity.ZERO)
        self._view: tuple[float, FloorView | None] = -math.inf, None
        self._start_floor()

    def sense(self, frame: Frame, now_s: float) -> Warp | None:
        """Take the base's readings, and say how its turn since the last frame has moved the image."""
        self.readings = self.base.readings(now_s)
        if self.readings and self._odometry.newest(self.readings[0].at_s) is None:
            self._start_floor()  # A base that was away may count from a new origin.
        if now_s - self._now_s > STALL_S:
            self._search.cancel()
        self._odometry.add(self.readings)
        self._step_s, self._now_s = min(max(now_s - self._now_s, 0), LONGEST_STEP_S), now_s
        if frame.size != self._lens.size:
            self._lens, self._pose_at_capture = Lens(self.camera, frame.size), None
        before, after = self._pose_at_capture, self._odometry.pose(self._exposed_at_s(frame))
        self._pose_at_capture = after
        if before is None or after is None or not self._settings.odometry:
            return None
        turn_rad = turn_between(before, after)
        return self._lens.turn_warp(turn_rad) if turn_rad else None

    def steer(
        self, frame: Frame, estimate: Estimate, lock: LockState, body: Box | None = None
    ) -> DriveCommand:
        """`body` is the target's whole body, if the target is a person."""
        pose, reading = self._odometry.pose(self._now_s), self._odometry.newest(self._now_s)
        if estimate.box is not None:
            self._lost_at_s = None
        elif self._lost_at_s is None:
            self._lost_at_s = self._now_s

        self.person = None
        goal, waiting, range_m = None, self.camera_fault or STANDING.get(lock), None
        if pose and reading and self._pose_at_capture:
            motion = Motion(
                complex(*pose[:2]), pose.heading_rad, reading.velocity, reading.limits, self._step_s
            )
            sighting = None if waiting else self.ranging.measure(frame, estimate, body, self._lens)
            self._update_floor(sighting, self._pose_at_capture, self._exposed_at_s(frame), lock, motion)
            if sighting and sighting.range_m and self._floor.person:
                place = self._floor.person.place(self._now_s)
                self.person = Pose(place.real, place.imag, 0.0).seen_from(pose)[:2]
            if not waiting:
                goal, waiting = self._goal(frame, estimate, sighting, lock, motion)
            if self.person:
                range_m = math.hypot(*self.person)
            elif goal and goal.stand_off_m and not sighting:
                range_m = abs(goal.place - motion.at)
        if goal is None:
            self._controller.halt()
            self._steering = Steering(Velocity.ZERO, waiting)
        else:
            steering = self._controller.steer(goal, motion)
            self._steering = steering._replace(waiting=waiting or steering.waiting)

        order = DriveCommand(self._steering.velocity, frame.captured_at_s, range_m)
        self.base.drive(order)
        return order

    def forget(self) -> None:
        """The target has changed, so the last one's sizes and heading no longer matter."""
        self.ranging.restart()
        self._floor.forget_person()
        self._search.cancel()

    def status(self) -> BaseStatus:
        reading = self._odometry.newest(self._now_s)
        if reading is None:
            return BaseStatus(False, 0.0, 0.0, None, self.base.latched, self.base.holding)
        if self._now_s - self._view[0] >= VIEW_PERIOD_S:
            view = self._floor.view(reading.pose, reading.limits.radius_m, self._steering.plan, self._now_s)
            self._view = self._now_s, view
        return BaseStatus(
            connected=True,
            speed_m_s=reading.velocity.speed_m_s,
            turn_rad_s=reading.velocity.turn_rad_s,
            battery_v=reading.battery_v,
            latched=self.base.latched,
            holding=self.base.holding or self._steering.waiting,
            floor=self._view[1],
        )

    def _start_floor(self) -> None:
        self._floor = Floor()
        self._search.cancel()
        self._sensors, self._ranged = 0, False
        self._controller: Controller = (
            ThesisController(self._settings)
            if self._settings.controller == "thesis"
            else SmoothController(self._settings, self._floor, self.camera.field_of_view_deg)
        )

    def _exposed_at_s(self, frame: Frame) -> float:
        return frame.captured_at_s - self.camera.lag_s

    def _update_floor(
        self, sighting: Sighting | None, pose: Pose, at_s: float, lock: LockState, motion: Motion
    ) -> None:
        floor = self._floor
        floor.map.roll(motion.at, motion.step_s)
        ranged = bool(sighting and sighting.range_m)
        standing = self.camera_fault or lock in STANDING
        if standing:
            floor.forget_person()
        elif sighting:
            range_m = sighting.range_m or self._settings.distance_m
            floor.see(sighting, range_m, pose, at_s, checked=ranged and lock.may_approach)
        for reading in self.readings:
            if (heard_m := floor.sense(reading)) and floor.person and ranged and lock.may_approach:
                # The return is a little younger than the frame, and both have moved since.
                then, now = floor.person.place(at_s), floor.person.place(reading.at_s)
                since_m = abs(now - complex(*reading.pose[:2])) - abs(then - complex(*pose[:2]))
                self.ranging.confirm(heard_m - since_m)
                self._search.hear()

        sensors = floor.returns.fresh_sensors(self._now_s)
        self._sensors = max(self._sensors, sensors)
        if standing or self.base.latched or sensors < max(self._sensors, 1):
            self._search.cancel()
        elif floor.person and sighting and ranged and lock.may_approach:
            self._search.see(floor.person.place(at_s), motion.at, sighting.bearing_rad, at_s)

    def _goal(
        self, frame: Frame, estimate: Estimate, sighting: Sighting | None, lock: LockState, motion: Motion
    ) -> tuple[Goal | None, str | None]:
        """Where the lock allows the base to go, or None to stand; and why it may not advance."""
        settings, person, now_s = self._settings, self._floor.person, self._now_s
        if person is None:
            return None, UNSEEN
        top_m_s = 0.0 if self.base.latched else motion.limits.top_speed_m_s
        top_m_s = top_m_s if settings.max_speed_m_s is None else min(top_m_s, settings.max_speed_m_s)
        place = person.place(now_s)
        goal = Goal(place, person.velocity, settings.distance_m, top_m_s, place, sighting)
        if sighting:
            self._ranged = sighting.range_m is not None
            checking = (
                not lock.may_approach
                and self._controller.drives_unseen
                and self._search.expects(place, now_s)
            )
            if checking and (search := self._search.goal(motion, top_m_s, now_s)):
                return search._replace(watch=place, velocity=person.velocity, watch_weight=1.0), UNVERIFIED
            waiting = UNVERIFIED if not lock.may_approach else None if self._ranged else UNSIZED
            return goal._replace(top_speed_m_s=0.0) if waiting else goal, waiting

        if _blind(frame.image):
            self._search.cancel()
        elif self._controller.drives_unseen:
            walking_on = abs(person.velocity) > WALKING_M_S and now_s - person.seen_at_s < COAST_S
            if estimate.box and lock.may_approach and self._ranged and walking_on:
                return goal._replace(known_floor_only=True, watch_weight=0.5), None
            if search := self._search.goal(motion, top_m_s, now_s):
                if self._search.ended_at_s is None:
                    return search, None
                return search if now_s - self._search.ended_at_s < settings.look_s else None, NOT_FOUND
        looked_s = 0.0 if self._lost_at_s is None else now_s - self._lost_at_s - PAUSE_AFTER_LOSS_S
        return Goal(place, 0j, 0.0, 0.0, place) if 0 <= looked_s < settings.look_s else None, UNSEEN


def _blind(image: Image) -> bool:
    return bool(image[::16, ::16, 1].std() < BLIND_LEVELS)
