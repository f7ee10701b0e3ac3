"""A small occupancy grid that moves with the robot, and the floor that somebody has just walked.

Sonar says how far an echo is, and not where in its 30 degree beam. The walked floor settles that: an echo is
put on the part of its arc where nobody has walked. So a doorway stays open although both posts are heard.
An echo that earlier pings pin down goes on that point alone.
"""

import cmath
import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.bases.base import Pose, Scan
from heeler_robot.following.mapping.ping import Ping
from heeler_robot.following.mapping.reflectors import Reflectors
from heeler_robot.following.mapping.walls import Walls
from heeler_robot.following.people.trail import Fix, WalkedPath

CELL_M = 0.1
CELLS = 120
RECENTRE_M = 1.0
SURE_SD_M = 0.13
"""A point of the trail that is less sure than this leads the base that much less."""
SEEN_SD_M, BRIDGED_SDS = 0.055, 2.3
"""One that is less sure than this was bridged out of view. It proves less floor free against an echo, by so
many times the excess. Fewer brushes more furniture."""
WALKED_M = 0.35
"""To each side of a walker's middle: floor that is taken to be free of anything that stands still."""
DOUBTED_M = 0.17, 0.3
"""Between these distances from the trail, a base leaves the floor that the walker has proved for it."""
SONAR_DOUBT = 0.6
"""What is left of that doubt where sonar has found nothing over and over. It still misses a bench."""
PERSON_M = 0.45
"""A return this close to the person is the person."""
REACH_M = 3.5
"""Further returns are too vague to map, and too far off to matter."""
SONAR_CLEARS_M = 1.4
"""Sonar shows floor free only this far, since from further off it misses thin legs and small corners."""
OCCUPIED, FREE, SURELY_FREE = 0.9, -0.3, -0.9
"""Log odds: from which a cell is an obstacle, is shown free, and has been shown so over and over."""
LEAST_ODDS, MOST_ODDS = -1.0, 2.5
SONAR_HIT, SONAR_MISS, LASER_HIT, LASER_MISS = 1.0, 0.2, 0.5, 0.25
"""What a return adds to its cell, and what a beam takes from each cell that it passes."""
PASSING_M, PASSING_SHARE = 0.25, 0.3
"""A return from this near the trail is somebody passing, until it has lasted. It counts for this share."""
NEAR_M, NEAR_S, NEAR_ODDS = 0.45, 0.55, 2.0
"""An echo from within so far, plus so long at the base's top speed, is believed at once. It outlasts five
pings that miss it. Nearer brushes more furniture; further closes more doorways."""
FORGETTING_S, FORGETTING_IN_COMPANY_S = 10.0, 0.3
"""Over this time an obstacle fades. Near people, most of those that are not heard again have walked off."""

OPACITIES_PER_M = 8.0, 0.35
"""How much the view is blocked by an obstacle, which may be low, and by floor not known to be free."""

Window = tuple[slice, slice]
"""Rows and columns."""


class LocalMap:
    """Points are x + iy by odometry. Rows run along y and columns along x."""

    def __init__(self) -> None:
        self.corner = -(1 + 1j) * CELLS * CELL_M / 2
        """Of the first cell."""
        self.odds: Floats = np.zeros((CELLS, CELLS), np.float32)
        self.trail, self.walls, self._reflectors = WalkedPath(), Walls(), Reflectors()
        self.passing: dict[str, complex] = {}
        """For each sensor, the nearest return of its last scan that came from floor known to be free."""
        self.by_laser = False
        self._seen_across: Floats = np.zeros((CELLS, CELLS), np.uint8)
        """Cells across which the camera has seen the person. That rules out a wall; silence does not."""

    @cached_property
    def off_trail_m(self) -> Floats:
        """For each cell, how far the nearest place is where the person has walked."""
        return _nearness_m((self.trail.points - self.corner) / CELL_M, (self.trail.sds_m - SURE_SD_M).clip(0))

    @cached_property
    def off_seen_m(self) -> Floats:
        """The same for where they have surely walked."""
        return self._off_seen_m(slice(None))

    def clearances_m(self, also_occupied: Floats, window: Window) -> Floats:
        """For each cell of `window`, how far the nearest obstacle is, or the nearest of some more points."""
        free = self.odds < OCCUPIED
        columns, rows = self._cells(also_occupied)
        free[rows, columns] = False
        return np.minimum(_distances_m(free[window].view(np.uint8)), np.float32(REACH_M))

    def obstacles(self, around: complex, reach_m: float) -> Floats:
        rows, columns = np.divmod(np.flatnonzero(self.odds >= OCCUPIED), CELLS)
        points = self.corner + (columns + 0.5 + 1j * (rows + 0.5)) * CELL_M
        return points[abs(points - around) < reach_m]

    def is_occupied(self, points: Floats) -> Floats:
        columns, rows = ((points - self.corner) / CELL_M).view(float).reshape(-1, 2).clip(0, CELLS - 1).T
        return self.odds[rows.astype(int), columns.astype(int)] >= OCCUPIED

    def opacities_per_m(self) -> Floats:
        """For each cell, the rate at which a line of sight across it is cut."""
        unknown = (self.odds > FREE) & (self._seen_across == 0) & (self.off_trail_m > WALKED_M)
        return np.where(self.odds >= OCCUPIED, OPACITIES_PER_M[0], OPACITIES_PER_M[1] * unknown)

    def known_free(self, window: Window) -> Floats:
        """For each cell of `window`, whether somebody has just walked there or the sensors show it free."""
        return (self.off_trail_m[window] <= WALKED_M) | (self.odds[window] <= FREE)

    def may_be_wall(self, window: Window) -> Floats:
        """For each cell of `window`, whether a wall there could have gone unnoticed, unless it was walked."""
        return (self._seen_across[window] == 0) & (not self.by_laser)

    def see_across(self, robot: complex, person: complex) -> None:
        start, end = self._cell(robot), self._cell(person)
        cv2.line(self._seen_across, (int(start.real), int(start.imag)), (int(end.real), int(end.imag)), 1, 2)

    def doubts(self, window: Window) -> Floats:
        """For each cell of `window`, from 0 to 1: how little is known of it, by the trail or the sensors."""
        strays = ((self.off_trail_m[window] - DOUBTED_M[0]) / (DOUBTED_M[1] - DOUBTED_M[0])).clip(0, 1)
        if self.by_laser:
            return strays * (self.odds[window] > FREE)
        return strays * np.where(self.odds[window] > SURELY_FREE, 1, SONAR_DOUBT)

    def roll(self, robot: complex, step_s: float, people: Sequence[tuple[complex, float]] = ()) -> None:
        """Keep the robot near the middle, and let old evidence fade. Others may be in the discs `people`."""
        self.odds *= 1 - step_s / FORGETTING_S
        if people:
            theirs = np.zeros((CELLS, CELLS), np.uint8)
            for place, radius_m in people:
                cell = self._cell(place)
                cv2.circle(theirs, (int(cell.real), int(cell.imag)), round(radius_m / CELL_M), 1, cv2.FILLED)
            self.odds -= self.odds.clip(0) * theirs * np.float32(step_s / FORGETTING_IN_COMPANY_S)
        offset = robot - self.corner - (1 + 1j) * CELLS * CELL_M / 2
        if abs(offset) > RECENTRE_M:
            across, up = round(offset.real / CELL_M), round(offset.imag / CELL_M)
            shift = np.array([[1.0, 0, -across], [0, 1, -up]])
            self.odds, self._seen_across = (
                cv2.warpAffine(layer, shift, (CELLS, CELLS), flags=cv2.INTER_NEAREST)
                for layer in (self.odds, self._seen_across)
            )
            self.corner += complex(across, up) * CELL_M
            self._forget_distances()

    def walk(self, fixes: list[Fix]) -> None:
        """The person has been at these times and places, so whatever was heard there has gone."""
        since_s = self.trail.times_s[-1] if len(self.trail.times_s) else -math.inf
        self.trail.extend(fixes)
        self._forget_distances()
        walked = self._off_seen_m(slice(self.trail.times_s.searchsorted(since_s, "right"), None)) <= WALKED_M
        self.odds[walked] = self.odds[walked].clip(max=0)

    def add_sweep(self, scan: Scan, pose: Pose, person: complex | None) -> None:
        """`scan` is one of a reading with this pose."""
        self.by_laser = True
        origin, ranges_m = complex(*pose.plus(scan.mount)[:2]), np.nan_to_num(np.array(scan.ranges_m, float))
        axes = np.exp(1j * (pose.heading_rad + scan.headings_rad))
        beams = self._cell(origin), axes, ranges_m / CELL_M, min(scan.max_m, REACH_M) / CELL_M
        course = cmath.rect(1, pose.heading_rad)
        self._pass(scan.sensor, _add_rays(self.odds, self.off_trail_m, *beams, self._cell(person), course))

    def add_ping(self, sensor: str, ping: Ping, person: complex | None, top_speed_m_s: float = 0.0) -> None:
        self.walls.add(sensor, ping)
        origin, axis, half_rad, range_m = ping
        theirs = person is not None and abs(origin + axis * range_m - person) < PERSON_M
        pinned = None if theirs else self._reflectors.add(ping)
        reach_m = SONAR_CLEARS_M if range_m == math.inf else min(range_m, REACH_M)
        echo = reach_m == range_m and not pinned, reach_m < NEAR_M + NEAR_S * top_speed_m_s
        beam = self._cell(origin), axis, half_rad, reach_m / CELL_M
        self._pass(sensor, _add_cone(self.odds, self.off_seen_m, *beam, *echo, self._cell(person)))
        if pinned:
            columns, rows = self._cells(np.array([pinned]))
            self.odds[rows, columns] = MOST_ODDS

    def _pass(self, sensor: str, cell: complex) -> None:
        """The sensor has heard something on free floor there, or at 0 nothing."""
        self.passing.pop(sensor, None)
        if cell:
            self.passing[sensor] = self.corner + cell * CELL_M

    def _cell(self, point: complex | None) -> complex:
        """Column + i row. No point is far off the map."""
        return complex(-10 * CELLS) if point is None else (point - self.corner) / CELL_M

    def _off_seen_m(self, part: slice) -> Floats:
        doubts_m = BRIDGED_SDS * (self.trail.sds_m[part] - SEEN_SD_M).clip(0)
        return _nearness_m((self.trail.points[part] - self.corner) / CELL_M, doubts_m)

    def _forget_distances(self) -> None:
        for cached in ("off_trail_m", "off_seen_m"):
            vars(self).pop(cached, None)

    def _cells(self, points: Floats) -> Floats:
        """The columns and rows of those points that are on the map."""
        cells = ((points - self.corner) / CELL_M).view(float).reshape(-1, 2)
        return cells[((cells >= 0) & (cells < CELLS)).all(axis=1)].astype(int).T


def _distances_m(far: Floats) -> Floats:
    return cv2.distanceTransform(far, cv2.DIST_L2, 5) * np.float32(CELL_M)


@kernel
def _nearness_m(points: Floats, doubts_m: Floats) -> Floats:
    """For each cell, the least of a point's distance plus its doubt, up to 0.5 m. `points` are in cells."""
    nearness_m = np.full((CELLS, CELLS), 0.5, np.float32)
    for index in range(len(points)):
        x, y = points[index].real, points[index].imag
        for row in range(max(int(y) - 5, 0), min(int(y) + 6, CELLS)):
            for column in range(max(int(x) - 5, 0), min(int(x) + 6, CELLS)):
                off_m = CELL_M * math.sqrt((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) + doubts_m[index]
                nearness_m[row, column] = min(nearness_m[row, column], off_m)
    return nearness_m


@kernel
def _add_cone(
    odds: Floats,
    off_trail_m: Floats,
    origin: complex,
    axis: complex,
    half_beam_rad: float,
    reach: float,
    echoed: bool,
    near: bool,
    person: complex,
) -> complex:
    """One ping, with lengths in cells. Returns where it heard something on free floor, or 0."""
    narrowest = math.cos(half_beam_rad)
    arc = np.empty((CELLS * 4, 2), np.int64)
    count = unwalked = 0
    furthest_m, most_odds = 0.0, LEAST_ODDS
    for row in range(max(int(origin.imag - reach) - 1, 0), min(int(origin.imag + reach) + 2, CELLS)):
        for column in range(max(int(origin.real - reach) - 1, 0), min(int(origin.real + reach) + 2, CELLS)):
            offset = (complex(column + 0.5, row + 0.5) - origin) * axis.conjugate()
            distance = math.sqrt(offset.real**2 + offset.imag**2)
            if offset.real < narrowest * distance - 0.02 or distance > reach + 0.7:
                continue
            walked = off_trail_m[row, column] <= WALKED_M
            if distance < reach - 1:
                if distance > SONAR_CLEARS_M / CELL_M and not walked:
                    continue
                # Whoever stood on the trail has gone. That says nothing of a table's leg at its edge.
                miss = max(odds[row, column], 0.0) * (off_trail_m[row, column] < PASSING_M) + SONAR_MISS * (
                    distance < SONAR_CLEARS_M / CELL_M
                )
                odds[row, column] = max(odds[row, column] - miss, LEAST_ODDS)
            elif echoed and distance > reach - 0.3 and count < len(arc):
                arc[count, 0], arc[count, 1] = row, column
                count += 1
                unwalked += not walked
                most_odds = max(most_odds, odds[row, column])
                furthest_m = max(furthest_m, off_trail_m[row, column])
                echoed = abs(complex(column + 0.5, row + 0.5) - person) > PERSON_M / CELL_M / 2
    if not echoed or abs(origin + axis * reach - person) < PERSON_M / CELL_M:
        return 0j
    passing = furthest_m < PASSING_M
    hit = SONAR_HIT * (min(max(6 / unwalked, 0.4), 1.0) if unwalked else PASSING_SHARE)
    for index in range(count):
        row, column = arc[index, 0], arc[index, 1]
        if passing or off_trail_m[row, column] > min(WALKED_M, furthest_m - 0.01):
            odds[row, column] = min(odds[row, column] + hit, MOST_ODDS)
            if near and not passing:
                odds[row, column] = max(odds[row, column], NEAR_ODDS)
    return origin + axis * reach if count and (passing or most_odds <= SURELY_FREE) else 0j


@kernel
def _add_rays(
    odds: Floats,
    off_trail_m: Floats,
    origin: complex,
    axes: Floats,
    ranges: Floats,
    reach: float,
    person: complex,
    course: complex,
) -> complex:
    """One sweep, with lengths in cells. Returns its nearest return ahead from free floor, or 0."""
    changes = np.zeros((CELLS, CELLS), np.float32)
    passing, nearest, run = 0j, reach, 0
    for beam in range(len(axes)):
        for step in range(int(min(ranges[beam] - 0.5, reach))):
            point = origin + axes[beam] * step
            if 0 <= point.real < CELLS and 0 <= point.imag < CELLS:
                changes[int(point.imag), int(point.real)] = -LASER_MISS
    for beam in range(len(axes)):
        point = origin + axes[beam] * ranges[beam]
        inside = 0 <= point.real < CELLS and 0 <= point.imag < CELLS
        if inside and 0 < ranges[beam] < reach and abs(point - person) > PERSON_M / CELL_M:
            walked = off_trail_m[int(point.imag), int(point.real)] < PASSING_M
            changes[int(point.imag), int(point.real)] = LASER_HIT * (PASSING_SHARE / 2 if walked else 1.0)
            newcomer = odds[int(point.imag), int(point.real)] <= SURELY_FREE
            run = run + 1 if walked or newcomer else 0
            if run > 1 and ranges[beam] < nearest and (axes[beam] * course.conjugate()).real > 0.3:
                passing, nearest = point, ranges[beam]
    for row in range(CELLS):
        for column in range(CELLS):
            change, before = changes[row, column], odds[row, column]
            after = (max(before, 0.0) if change > 0 else before) + change
            odds[row, column] = min(max(after, LEAST_ODDS), MOST_ODDS)
    return passing
