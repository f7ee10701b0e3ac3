"""Joins the tracker to the base: odometry goes in before a frame is tracked, and an order comes out after."""

import cmath
import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler.types.estimate import Estimate
from heeler.types.floor import FloorView, Point
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler.types.messages import BaseStatus
from heeler_robot.bases.base import Base, DriveCommand, Pose, Reading, Velocity, supervised
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_robot.cameras.motion.stillness import Stillness
from heeler_robot.following.controller import Controller, FollowSettings, Motion, Steering
from heeler_robot.following.guidance import STANDING, Guidance, Percept
from heeler_robot.following.odometry import Odometry, turn_between
from heeler_robot.following.ranging import Ranging
from heeler_robot.following.smooth import SmoothController
from heeler_robot.following.thesis import ThesisController

LONGEST_STEP_S = 0.2
"""A late frame earns no more acceleration than this much time would."""
STALL_S = 0.5
"""After this long without a frame, nobody knows how the person left."""
BLIND_LEVELS, DARK_LEVEL = 5.0, 40
"""A picture whose patches spread less than the first, or are all under the second, shows nothing."""
COMPANY_M = 4.5
"""People further off are not in the way, and seldom hide the person."""
VIEW_PERIOD_S = 0.19


class Pilot:
    """Call `sense` and then `steer`, once a frame."""

    def __init__(self, base: Base, camera_settings: CameraSettings, follow_settings: FollowSettings) -> None:
        self.base = supervised(base)
        self.readings: list[Reading] = []
        self.ranging = Ranging(follow_settings.target_size_m)
        self.camera_fault: str | None = None
        """Why the picture cannot be trusted. While this is set, the base neither moves nor turns."""
        self.camera, self._settings = camera_settings, follow_settings
        self._lens = Lens(camera_settings, (1, 1))
        self._odometry, self._stillness = Odometry(), Stillness()
        self.person: Point | None = None
        """Where the last frame showed the target, from the base as it stood at the end of that step."""
        self.turned: Warp | None = None
        """How all the base's turns together have moved the image."""
        self._now_s = self._step_s = 0.0
        self._pose_at_capture: Pose | None = None
        self._steering = Steering(Velocity.ZERO)
        self._view: tuple[float, FloorView | None] = -math.inf, None
        self._start_floor()

    def sense(self, frame: Frame, now_s: float) -> Warp | None:
        """Take the base's readings, and say how its turn since the last frame has moved the image."""
        self.readings = self.base.readings(now_s)
        if self.readings and self._odometry.newest(self.readings[0].at_s) is None:
            self._start_floor()  # A base that was away may count from a new origin.
        if now_s - self._now_s > STALL_S:
            self._guidance.interrupt()
        self._odometry.add(self.readings)
        self._step_s, self._now_s = min(max(now_s - self._now_s, 0), LONGEST_STEP_S), now_s
        if frame.size != self._lens.size:
            self._lens, self._pose_at_capture, self.turned = Lens(self.camera, frame.size), None, None
        before, after = self._pose_at_capture, self._odometry.pose(self._exposed_at_s(frame))
        self._pose_at_capture = after
        if before is None or after is None or not self._settings.odometry:
            return None
        turn_rad = turn_between(before, after)
        warp = self._stillness.borne_out(frame.image, self._lens.turn_warp(turn_rad) if turn_rad else None)
        if warp is not None:
            turned = warp if self.turned is None else warp @ self.turned
            self.turned = turned / np.cbrt(np.linalg.det(turned))
        return warp

    def note_people(self, bystanders: Sequence[Box], suspects: Mapping[Box, float]) -> None:
        """Who else the frame shows: those who are not the target, and those who may be the lost target."""
        if self._pose_at_capture is None:
            return
        at, turn = complex(*self._pose_at_capture[:2]), cmath.rect(1, self._pose_at_capture.heading_rad)
        others, maybe = (
            [at + turn * self.ranging.guess(box, self._lens) for box in boxes]
            for boxes in (bystanders, suspects)
        )
        others = [place for place in others if abs(place - at) < COMPANY_M]
        self._guidance.floor.company.see(others, at, self._now_s)
        if maybe:
            self._guidance.note_suspects(dict(zip(maybe, suspects.values(), strict=True)), self._now_s)

    def steer(
        self, frame: Frame, estimate: Estimate, lock: LockState, body: Box | None = None
    ) -> DriveCommand:
        """`body` is the target's whole body, if the target is a person."""
        pose, reading = self._odometry.pose(self._now_s), self._odometry.newest(self._now_s)
        self.person, range_m = None, None
        goal, waiting = None, self.camera_fault or STANDING.get(lock)
        if waiting:
            self._guidance.distrust()
        elif self.base.latched:
            self._guidance.interrupt()
        if pose and reading and self._pose_at_capture:
            at, now_s, guidance = complex(*pose[:2]), self._now_s, self._guidance
            motion = Motion(at, pose.heading_rad, reading.velocity, reading.limits, self._step_s)
            sighting = None if waiting else self.ranging.measure(frame, estimate, body, self._lens)
            seen = sighting, estimate.box is not None, not sighting and _blind(frame.image)
            percept = Percept(lock, *seen, self._pose_at_capture, self._exposed_at_s(frame))
            guidance.update(percept, self.readings, motion, now_s)
            if not waiting:
                top_m_s, unseen = self._top_speed_m_s(reading), self._controller.drives_unseen
                goal, waiting = guidance.goal(percept, motion, top_m_s, now_s, drives_unseen=unseen)
            if goal and (sighting.range_m if sighting else goal.stand_off_m):
                offset = (goal.watch - at) * cmath.rect(1, -pose.heading_rad)
                self.person, range_m = (offset.real, offset.imag) if sighting else None, abs(offset)
        if goal is None:
            self._controller.halt()
            self._steering = Steering(Velocity.ZERO, waiting)
        else:
            steering = self._controller.steer(goal, motion)
            self._steering = steering._replace(waiting=waiting or steering.waiting)

        order = DriveCommand(self._steering.velocity, frame.captured_at_s, range_m)
        self.base.drive(order)
        return order

    @property
    def bears_out_a_find(self) -> bool:
        """Whether the person could have got to where the last frame showed somebody."""
        return self._guidance.floor.bears_out_a_find

    def forget(self) -> None:
        """The target has changed, so the last one's sizes and heading no longer matter."""
        self.ranging.restart()
        self._guidance.forget()

    def note_replacement(self) -> None:
        """The tracker has found somebody else in its box."""
        self._guidance.take_back(self._now_s)

    def status(self) -> BaseStatus:
        reading = self._odometry.newest(self._now_s)
        if reading is None:
            return BaseStatus(False, 0.0, 0.0, None, self.base.latched, self.base.holding)
        if self._now_s - self._view[0] >= VIEW_PERIOD_S:
            view = self._guidance.floor.view(
                reading.pose, reading.limits.radius_m, self._steering.plan, self._now_s
            )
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
        self._guidance = Guidance(self._settings, self.camera.field_of_view_deg, self.ranging)
        self._controller: Controller = (
            ThesisController(self._settings)
            if self._settings.controller == "thesis"
            else SmoothController(self._settings, self._guidance.floor, self.camera.field_of_view_deg)
        )

    def _exposed_at_s(self, frame: Frame) -> float:
        return frame.captured_at_s - self.camera.lag_s

    def _top_speed_m_s(self, reading: Reading) -> float:
        lowered_m_s = math.inf if self._settings.max_speed_m_s is None else self._settings.max_speed_m_s
        return 0.0 if self.base.latched else min(reading.limits.top_speed_m_s, lowered_m_s)


def _blind(image: Image) -> bool:
    grey = cv2.resize(image[::4, ::4, 1], (20, 15), interpolation=cv2.INTER_AREA)
    return bool(grey.std() < BLIND_LEVELS or grey.max() < DARK_LEVEL)
