"""Compares the picture's motion with the wheels', and names the cause when they disagree.

Only evidence counts: blank walls, darkness and a person who fills the view say nothing either way.
"""

import logging
import math
from collections.abc import Iterable
from enum import StrEnum

import numpy as np

from heeler.types.arrays import Floats
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_robot.bases.base import Reading
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.motion.field import explained_share, focal_widths, warm_up_motion_field
from heeler_robot.cameras.motion.optical_flow import CloseUp, Flow, KeyFrame, thumbnail_of
from heeler_robot.cameras.motion.self_calibration import MeasuredCamera, SelfCalibration
from heeler_robot.cameras.motion.wheel_history import WheelHistory

log = logging.getLogger(__name__)

PERIOD_S, PERIOD_RAD = 0.195, 0.1
"""The picture is looked at after this long, or this much of a turn. Less costs more."""
OLDEST_KEY_S, SLOW_RAD_S = 1.0, 0.1
"""While the base turns more slowly than this, small shifts add up for so long."""
SPARE_LAG_S = 0.35
"""A stream may lag this much more than the settings say before the base is stopped."""
LONGEST_LAG_S = 5.0
LAG_STEP_S = 0.06
TURN_GAINS = np.array([0.62, 0.8, 1.0, 1.27, 1.6])
PITCHES_DEG = (0.0, 18.0, 36.0, 54.0)
"""These two let a picture agree although its field of view or tilt is set wrongly, or the wheels slip."""
NODS_RAD = np.radians([-4.0, -2.7, -1.6, -0.8, 0.8, 1.6, 2.7, 4.0])
NOD_COST = 0.1
"""A rough floor shakes the camera up and down. What that could explain is no evidence of a fault."""
TOLERANCE_PX, TOLERANCE_SHARE = 0.7, 0.3
AGREES = 0.6
"""The share of the moving corners that an explanation has to account for."""
CLEARLY_BETTER = 0.35
"""By how much a fault has to explain more than a healthy camera does."""
SIGHTINGS = 3
"""So many flows show a fault, or that the camera rides on the base. More stops later, and wrongly less."""
UNEXPLAINED = 0.3
UNEXPLAINED_SIGHTINGS = 10
FROZEN_M, FROZEN_RAD = 0.08, 0.06
"""How far the wheels may go while nothing moves at all."""
ADRIFT_M, ADRIFT_RAD = 0.5, 0.12
"""How far they may go while only the target moves. Just a scene over 100 m away would stay as still."""
STATUE_S = 1.5
"""On blocks, a picture is frozen once the target has been perfectly still for this long."""
THAW_S = 1.0
RELAPSE_S = 20.0
"""A picture that freezes again this soon has to wait for an operator."""
MEASURE_EVERY_S = 60.0


class CameraFault(StrEnum):
    """Each reads as the reason why the base is held."""

    FROZEN = "the picture is frozen: nothing in it moved while the wheels did"
    REVERSED = "the picture is mirrored or upside down: set camera.mirror = true, or camera.rotate = 180"
    SIDEWAYS = "the picture moves sideways: face the camera ahead, or set camera.rotate to 90 or 270"
    BACKWARDS = "the camera faces backwards: check that --camera names the right one"
    LAGGING = "the picture lags {lag_s:.1f} s behind the wheels: use a smaller stream or a faster link"
    ADRIFT = "the picture does not move with the wheels: check that --camera names the one on the base"


MOUNTINGS = {
    CameraFault.REVERSED: ([[-1, 0], [0, 1]], [[-1, 0], [0, -1]]),
    CameraFault.SIDEWAYS: ([[0, -1], [1, 0]], [[0, 1], [-1, 0]]),
    CameraFault.BACKWARDS: ([[1, 0], [0, 1]],),
}
"""What would put the picture right."""
VAGUE = {CameraFault.FROZEN, CameraFault.ADRIFT, CameraFault.SIDEWAYS}
"""A picture that lags can look like any of these at first."""


class MotionCheck:
    """Call `see` once a frame, and keep the base still while there is a `reason`.

    A base that stands gives no new evidence, and trying again would lurch. So a frozen picture clears once
    it has come to life, and every other fault waits for `resume`.

    A base on blocks has a still room and a living person in its picture. That passes until the picture has
    been seen to move with the wheels, or the range sensors show that the base is travelling.
    """

    def __init__(self, settings: CameraSettings) -> None:
        self.fault: CameraFault | None = None
        self.measured: MeasuredCamera | None = None
        self._settings = settings
        self._focal = focal_widths(settings.field_of_view_deg)
        self._pitches_rad = np.radians([settings.pitch_deg, *PITCHES_DEG])
        self._lags_s = np.arange(0, LONGEST_LAG_S, LAG_STEP_S)
        self._tolerated = int(np.searchsorted(self._lags_s, settings.lag_s + SPARE_LAG_S))
        self._wheels = WheelHistory()
        self._calibration, self._measure_at_s = SelfCalibration(settings), -math.inf
        self._looked_at_s = self._thawed_at_s = -math.inf
        self._agreements = 0
        self._lag_s = 0.0
        self._told_of_blocks = False
        self.resume()
        if settings.check_motion:
            warm_up_motion_field()

    @property
    def reason(self) -> str | None:
        if self.fault is None:
            return None
        return self.fault.format(lag_s=self._lag_s) + (
            ". Then press r, or Resume" if self._needs_operator else ""
        )

    def resume(self) -> None:
        """An operator's word that the camera is all right now."""
        self.fault, self._needs_operator = None, False
        self._key: KeyFrame | None = None
        self._close_up: CloseUp | None = None
        self._thaws_at_s = math.inf
        self._sightings = dict.fromkeys([*MOUNTINGS, CameraFault.ADRIFT], 0)
        self._lag_evidence = np.zeros(len(self._lags_s))

    def see(self, frame: Frame, readings: Iterable[Reading], target: Box | None) -> None:
        if not self._settings.check_motion:
            return
        wheels, now_s = self._wheels, frame.captured_at_s
        for reading in readings:
            wheels.add(reading)
        waited_s = now_s - self._looked_at_s
        if waited_s < PERIOD_S and waited_s * abs(wheels.turn_rad_s) < PERIOD_RAD:
            return
        self._looked_at_s = now_s
        if now_s >= self._thaws_at_s:
            self._thaw(now_s)
        may_thaw = self.fault is not None and not self._needs_operator
        if not wheels.knows(now_s) or not (may_thaw or now_s - wheels.moved_at_s < LONGEST_LAG_S):
            self._key = self._close_up = None
            return
        thumbnail, key = thumbnail_of(frame), self._key
        if key and key.at_s >= wheels.unbroken_since_s:
            flow = key.flow(thumbnail, target)
            if flow.nothing_moved:
                self._judge_stillness(flow, key.at_s, frame, target)
                return
            self._come_to_life(now_s)
            if flow.background_moved:
                self._judge_motion(flow, key.at_s, now_s)
            elif len(flow.places) and now_s - key.at_s < OLDEST_KEY_S and abs(wheels.turn_rad_s) < SLOW_RAD_S:
                return
        self._key = KeyFrame(frame, thumbnail, target)
        self._close_up = target and CloseUp(frame, target)

    @property
    def _rides_on_base(self) -> bool:
        return self._agreements >= SIGHTINGS

    def _judge_stillness(self, flow: Flow, since_s: float, frame: Frame, target: Box | None) -> None:
        now_s, close_up = frame.captured_at_s, self._close_up
        if close_up is None or close_up.has_moved(frame):
            self._close_up = target and CloseUp(frame, target)
            if close_up:
                self._come_to_life(now_s)
        lifeless_since_s = self._close_up.at_s if self._close_up else since_s
        travels = self._rides_on_base or self._wheels.on_the_floor
        no_statue = self._close_up and now_s - lifeless_since_s >= STATUE_S
        if (travels or no_statue) and self._wheels_went(lifeless_since_s, now_s, FROZEN_M, FROZEN_RAD):
            self._stop(CameraFault.FROZEN, needs_operator=travels and now_s - self._thawed_at_s < RELAPSE_S)
        elif flow.background_still and self._wheels_went(since_s, now_s, ADRIFT_M, ADRIFT_RAD):
            if travels and self.fault is None:
                self._stop(CameraFault.ADRIFT)
            elif not (travels or self._told_of_blocks) and lifeless_since_s > since_s:
                self._told_of_blocks = True
                log.warning("The room stands still while the wheels turn. Taking the base to be on blocks.")

    def _wheels_went(self, from_s: float, to_s: float, distance_m: float, turn_rad: float) -> bool:
        """Whether they did so however much the picture lags, within what is tolerated."""
        lags_s = self._lags_s[: self._tolerated]
        turns_rad, advances_m = self._wheels.motion(from_s - lags_s, to_s - lags_s)
        return bool(((abs(turns_rad) >= turn_rad) | (abs(advances_m) >= distance_m)).all())

    def _judge_motion(self, flow: Flow, from_s: float, to_s: float) -> None:
        turns_rad, advances_m = self._wheels.motion(from_s - self._lags_s, to_s - self._lags_s)
        timely = turns_rad[: self._tolerated], advances_m[: self._tolerated]
        healthy = self._fit_by_lag(flow, *timely).max()
        if healthy >= AGREES:
            self._agreements += flow.wide
        elif not self._rides_on_base:
            self._agreements = max(self._agreements - 1, 0)
        if healthy < 1 - CLEARLY_BETTER:
            nodded = (flow._replace(shifts=flow.shifts - (0, self._focal * nod)) for nod in NODS_RAD)
            healthy = max(healthy, *(self._fit_by_lag(each, *timely).max() - NOD_COST for each in nodded))
        if flow.wide and to_s >= self._measure_at_s and self.fault is None:
            self._measure(flow, from_s, to_s)
        in_doubt = any(self._sightings.values()) or self._lag_evidence.any()
        if in_doubt or (flow.wide and healthy < 1 - CLEARLY_BETTER):
            self._weigh_mountings(flow, healthy, *timely)
            self._weigh_lags(flow, healthy, turns_rad, advances_m)
        if healthy >= AGREES - NOD_COST:
            self._sightings[CameraFault.ADRIFT] = 0
        wheels_moved = to_s - self._wheels.moved_at_s < PERIOD_S
        if flow.wide and healthy < UNEXPLAINED and wheels_moved:
            self._sightings[CameraFault.ADRIFT] += 1
            travels = self._rides_on_base or self._wheels.on_the_floor
            if travels and self._sightings[CameraFault.ADRIFT] >= UNEXPLAINED_SIGHTINGS and not self.fault:
                self._stop(CameraFault.ADRIFT)

    def _weigh_mountings(self, flow: Flow, healthy: float, turns_rad: Floats, advances_m: Floats) -> None:
        fits = {}
        for fault, cures in MOUNTINGS.items():
            driven_m = -advances_m if fault is CameraFault.BACKWARDS else advances_m
            cured = (flow._replace(places=flow.places @ cure, shifts=flow.shifts @ cure) for cure in cures)
            fits[fault] = max(self._fit_by_lag(each, turns_rad, driven_m).max() for each in cured)
        best = max(fits, key=fits.__getitem__)
        for fault, fit in fits.items():
            if flow.wide and fit >= max(AGREES, healthy + CLEARLY_BETTER):
                self._sightings[fault] += 1
            elif fit < max(AGREES, healthy) - CLEARLY_BETTER / 2:
                self._sightings[fault] = max(self._sightings[fault] - 1, 0)
        if self._sightings[best] >= SIGHTINGS + self._rides_on_base:
            self._stop(best)

    def _weigh_lags(self, flow: Flow, healthy: float, turns_rad: Floats, advances_m: Floats) -> None:
        fits = self._fit_by_lag(flow, turns_rad, advances_m)
        better = flow.wide & (fits >= max(AGREES, healthy + CLEARLY_BETTER))
        worse = fits < max(AGREES, healthy) - CLEARLY_BETTER / 2
        self._lag_evidence = (self._lag_evidence + better * fits - worse).clip(0)
        if self._lag_evidence.max() > SIGHTINGS:
            likeliest = self._lag_evidence >= 0.97 * self._lag_evidence.max()
            self._lag_s = float(np.median(self._lags_s[likeliest]))
            # Nothing but a lag keeps the picture moving after the wheels have stopped.
            stopped = not (turns_rad[0] or advances_m[0])
            self._stop(CameraFault.LAGGING, certain=stopped and bool(better[likeliest].any()))

    def _fit_by_lag(self, flow: Flow, turns_rad: Floats, advances_m: Floats) -> Floats:
        shares = explained_share(
            flow.places,
            flow.shifts,
            TOLERANCE_PX * flow.pixel + TOLERANCE_SHARE * np.hypot(*flow.shifts.T),
            self._focal,
            self._pitches_rad,
            np.outer(TURN_GAINS, turns_rad).ravel(),
            np.tile(advances_m, len(TURN_GAINS)),
        )
        return shares.reshape(-1, len(turns_rad)).max(axis=0)

    def _measure(self, flow: Flow, from_s: float, to_s: float) -> None:
        if (measured := self._calibration.add(flow, self._wheels, from_s, to_s)) is None:
            return
        if self.measured is None:
            corrections = measured.corrections(self._settings)
            log.log(
                logging.WARNING if corrections else logging.INFO,
                "Going by the wheels, the camera sees %.0f degrees across, tilts up %.0f and lags %.2f s. %s",
                *measured,
                f"Set {', '.join(corrections)}." if corrections else "The settings agree.",
            )
        self.measured = measured
        self._calibration, self._measure_at_s = SelfCalibration(self._settings), to_s + MEASURE_EVERY_S
        if measured.lag_s > self._settings.lag_s + SPARE_LAG_S:
            self._lag_s = measured.lag_s
            self._stop(CameraFault.LAGGING)

    def _stop(self, fault: CameraFault, needs_operator: bool = True, certain: bool = False) -> None:
        """The first cause stands, unless this one is clearer."""
        clearer = certain or self.fault is CameraFault.FROZEN or (self.fault in VAGUE and fault not in VAGUE)
        if self.fault is None or (clearer and fault is not self.fault):
            self.fault, self._needs_operator = fault, needs_operator
            log.warning("Base stopped: %s.", self.reason)
        self._thaws_at_s = math.inf

    def _come_to_life(self, now_s: float) -> None:
        if self.fault is CameraFault.FROZEN and not self._needs_operator:
            self._thaws_at_s = min(self._thaws_at_s, now_s + THAW_S * self._rides_on_base)

    def _thaw(self, now_s: float) -> None:
        log.info("The picture moves again.")
        self.fault, self._thaws_at_s, self._thawed_at_s = None, math.inf, now_s
        self._key = self._close_up = None
