"""When the base waits for people, and when it faces the person at the price of getting on."""

import math

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.following.controller import Goal, Motion, clip
from heeler_robot.following.easing import bearing_rad, stopping_m_s
from heeler_robot.following.floor import Floor
from heeler_robot.following.planner import PlannedPath

OPEN_SPARE_M = 0.05, 0.7
"""Facing the person has no weight with the first gap beside the line to them, and all with the second."""
ONWARD_STEPS = 9
"""Of the path. One doorpost beside this much of it means that another may stand unheard."""
LEAST_WEIGHT, COMPANY_WEIGHT = 0.03, 0.2
"""In a narrow place; and there while others are about. More steers into doorposts."""
AT_HEEL_M, FACE_WEIGHT, LARGEST_FACE_M = (0.25, 0.38), 0.7, 0.4
"""A face soon leaves the picture, so within that gap beyond the following distance it has this weight."""
PASSER_BY_M, PASSER_BY_SIDE_M = 0.45, 0.1
"""From the base's nose to somebody who crosses its path, and from its side to where that path ends."""
WARY_M, WARY_RAD, WARY_M_S = 0.9, math.radians(70), 0.4
"""Somebody this far from its side, and within this angle of ahead, is passed at about this speed."""
PATIENCE_S, COMPANY_PATIENCE_S = 1.5, 4.0
"""How long the base waits for something on its path before it goes round: alone, and among people."""
STANDING_M_S = 0.1


class Courtesy:
    """Call `yielding_m_s` once a frame, before the rest."""

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        self._patience_s = -math.inf
        self.stood_s = 0.0
        """How long the base has wanted to advance, and hardly moved."""

    @property
    def lets_pass(self) -> bool:
        """Something has just stepped onto the path."""
        return self._patience_s > 0

    @property
    def waits_in_company(self) -> bool:
        return self._floor.in_company and self.stood_s < COMPANY_PATIENCE_S

    def yielding_m_s(self, path: Floats, motion: Motion) -> float:
        """Stop short of somebody on the path, and be ready to for somebody beside it, who may step in."""
        top_m_s, limits = math.inf, motion.limits
        self._patience_s -= motion.step_s
        self.stood_s = self.stood_s + motion.step_s if motion.velocity.speed_m_s < STANDING_M_S else 0.0
        for point in self._floor.map.passing.values():
            aside_m = abs(path[2:] - point).min(initial=math.inf) - limits.radius_m
            if aside_m < WARY_M and abs(bearing_rad(point, motion)) < WARY_RAD:
                in_the_way = aside_m < PASSER_BY_SIDE_M
                room_m = abs(point - motion.at) - limits.nose_m - PASSER_BY_M
                top_m_s = min(top_m_s, stopping_m_s(room_m, motion) + (not in_the_way) * WARY_M_S)
                if in_the_way and self._patience_s < -PATIENCE_S:
                    self._patience_s = PATIENCE_S
        return top_m_s

    def watch_weight(self, way: PlannedPath, goal: Goal, motion: Motion) -> float:
        """From 0 to 1: how far the base can afford to face the person, and not only to get on."""
        # Whatever is on a line that the person has walked has come since, and will go.
        walked = self.stood_s < PATIENCE_S and self._floor.map.is_walked(motion.at, goal.place)
        if self.lets_pass or walked:
            return goal.watch_weight
        ends = goal.watch + 0.5 * goal.velocity, complex(way.path[: ONWARD_STEPS + 1][-1])
        spare_m = min(way.clearance_along_m(motion.at, end) for end in ends) - motion.limits.radius_m
        weights = [clip((spare_m - OPEN_SPARE_M[0]) / (OPEN_SPARE_M[1] - OPEN_SPARE_M[0]), 0, 1) ** 2]
        weights.append(COMPANY_WEIGHT if self.waits_in_company else LEAST_WEIGHT)
        if goal.sighting and (goal.sighting.size_m or math.inf) < LARGEST_FACE_M:
            gap_m = abs(goal.place - motion.at) - goal.stand_off_m
            weights.append(float(np.interp(gap_m, AT_HEEL_M, (FACE_WEIGHT, 0))))
        return goal.watch_weight * max(weights)
