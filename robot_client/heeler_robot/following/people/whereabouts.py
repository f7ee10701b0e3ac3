"""Where somebody who is out of the picture may have got to."""

import cmath
import math

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.bases.base import Pose, Scan
from heeler_robot.following.mapping.local_map import CELL_M, CELLS, LocalMap
from heeler_robot.following.mapping.ping import Ping
from heeler_robot.following.people.legs import Legs
from heeler_robot.following.people.person_filter import LEGS_M, SLOW_M_S, PersonFilter

PARTICLES = 1200
"""With a third as many, one misleading echo leaves none near the person."""
BEND_SD_PER_M, BEND_M = 0.9, 1.2
"""The spread of a walk's curvature, and the distance over which it changes."""
COURSE_LAG_S, BEND_SHARE = 0.3, 0.6
"""How far the filter's course is behind a walker's who turns, and how much of that turn goes on."""
PACE_SD, HALTS_PER_S, SWERVES_PER_S = 0.12, 0.08, 0.15
"""How far a walker's pace drifts in a second, as a share, and how often they stop or turn sharply."""
SLOWING_SHARE = 0.15
"""Of those who go out of view, so many were just stopping."""
NOTICED_S = 0.3
"""The tracker takes about this long to find somebody who is in plain view."""
SHOULDER_M = 0.33
HIDDEN_FOR_S = 2.0
"""How long a particle keeps its guess at whether an unmapped wall hides it."""
SONAR_FINDS_M, SONAR_MISSES, ECHO_ODDS, ECHO_SD_M = 2.8, 0.25, 6.0, 0.12
"""How far sonar hears a person and how often it fails to, and what an echo that nothing else explains
says for a place on its arc."""
LEGS_ODDS, LEGS_SD_M, SEEN_THROUGH = 15.0, 0.13, 0.05
"""The same for a pair of legs in a laser's scan, and what is left of a place that a beam passes through."""
BODY_ODDS, BODY_SD_M = 10.0, 0.3
"""And for a body in the picture that nobody has identified."""
SURE_CHANCE = 0.75
"""From which a return is taken to be theirs."""
CROWDED_SHARE, CROWDED_SWERVES_PER_S = 0.08, 0.5
"""Among people it is one of them, and not a wall, that hides the person, who swerves more often."""
COVERED_SHARE = 0.15
"""Of a place behind a bystander, in the choice of where to look. With more the base stares at them."""
TURN_EFFORT, CHANGE_EFFORT = 0.15, 1.5
"""What a look loses for each radian of turn, and for differing from the last choice. With less of the second
the base wavers between two sides."""
BLOCKED_PER_S, NEAREST_M = 12.0, 0.55
"""How fast a particle fades inside an obstacle, or this near the base."""


class Whereabouts:
    """A particle filter that carries on from the last sighting. Points are x + iy by odometry.

    Side sonars and a laser see far wider than the camera, and a place that is looked at in vain is ruled out.
    So the same rule follows legs round the base, and sweeps a room.
    """

    def __init__(self, rng: np.random.Generator, at_s: float) -> None:
        self._rng, self._at_s = rng, at_s
        self.crowded = False
        """Other people have been about since the person was lost."""
        self._places = np.zeros(PARTICLES, complex)
        self._courses_rad, self._paces_m_s = np.zeros((2, PARTICLES))
        self._bends_per_m = rng.normal(0, BEND_SD_PER_M, PARTICLES)
        self._shyness = rng.random(PARTICLES)
        """A particle is hidden unless the chance of a clear line to it is more than this."""
        self._weights = np.full(PARTICLES, 1 / PARTICLES)
        self._exposed = np.ones(PARTICLES, bool)
        self._covered: Floats = np.zeros(PARTICLES, bool)
        """By a bystander, in the last frame."""
        self._chosen = 0j
        """From the base to where it last chose to look."""
        self._faced_s: Floats = np.zeros(PARTICLES)
        """For how long each has been in plain view."""

    def start_from(self, person: PersonFilter, pace_m_s: float, chance: float) -> None:
        """Somebody has just left the picture who is the target with this chance. Their usual pace counts
        too, since a turn looks like a halt to the filter."""
        self._resample()
        fresh = self._rng.permutation(PARTICLES)[: round(chance * PARTICLES)]
        places, velocities = person.draw(len(fresh), self._rng)
        self._places[fresh] = places + velocities * (self._at_s - person.seen_at_s)
        self._courses_rad[fresh] = np.angle(velocities) + COURSE_LAG_S * person.turn_rad_s
        bend_per_m = BEND_SHARE * person.turn_rad_s / max(pace_m_s, SLOW_M_S)
        self._bends_per_m[fresh] = self._rng.normal(bend_per_m, BEND_SD_PER_M, len(fresh))
        self._paces_m_s[fresh] = abs(velocities) / 3 + 2 / 3 * max(pace_m_s, abs(person.velocity))
        self._paces_m_s[fresh] *= np.minimum(self._rng.random(len(fresh)) / SLOWING_SHARE, 1)
        self._exposed[fresh], self._faced_s[fresh] = True, 0.0

    @property
    def place(self) -> complex:
        return complex(self._weights @ self._places)

    @property
    def velocity(self) -> complex:
        return complex(self._weights @ (self._paces_m_s * np.exp(1j * self._courses_rad)))

    @property
    def spread_m(self) -> float:
        return math.sqrt(self._weights @ abs(self._places - self.place) ** 2)

    @property
    def exposed(self) -> float:
        """The chance that a turn on the spot would show them."""
        return float(self._weights @ self._exposed)

    def chance_near(self, place: complex, within_m: float) -> float:
        return float(self._weights @ (abs(self._places - place) < within_m))

    def likeliest(self, robot: complex, heading_rad: float, half_view_rad: float) -> complex:
        """The middle of those whom the best turn on the spot would show. It holds to its last choice."""
        ways = (self._places - robot) / (abs(self._places - robot) + 1e-9)
        turns_rad = np.linspace(-math.pi, math.pi, 24, endpoint=False)
        shown = (ways * np.exp(-1j * (heading_rad + turns_rad))[:, None]).real > math.cos(half_view_rad)
        weights = self._weights * (self._exposed * np.where(self._covered, COVERED_SHARE, 1) + 0.05)
        changes_rad = abs(np.angle(np.exp(1j * (heading_rad + turns_rad)) * self._chosen.conjugate()))
        efforts = 1 + TURN_EFFORT * abs(turns_rad) + CHANGE_EFFORT * changes_rad.clip(max=1)
        weights = weights * shown[(shown @ weights / efforts).argmax()]
        self._chosen = complex(weights @ self._places / weights.sum()) - robot
        return robot + self._chosen

    def advance(self, floor: LocalMap, robot: complex, at_s: float, *, crowded: bool) -> None:
        step_s, rng = min(max(at_s - self._at_s, 0.0), 0.5), self._rng
        self._at_s = max(at_s, self._at_s)
        if self._weights @ self._weights > 2 / PARTICLES:
            self._resample()
        noise, draws = rng.standard_normal((4, PARTICLES)), rng.random((4, PARTICLES))
        steps_m = self._paces_m_s * step_s
        kept = np.exp(-steps_m / BEND_M)
        self._bends_per_m = kept * self._bends_per_m + np.sqrt(1 - kept**2) * BEND_SD_PER_M * noise[0]
        swerves = draws[3] < (CROWDED_SWERVES_PER_S if self.crowded else SWERVES_PER_S) * step_s
        self._courses_rad += self._bends_per_m * steps_m + 2 * noise[1] * swerves
        self._places += steps_m * np.exp(1j * self._courses_rad)
        self._places += 0.08 * math.sqrt(step_s) * (noise[2] + 1j * noise[3])
        self._paces_m_s *= np.exp(PACE_SD * math.sqrt(step_s) * noise[1]) * (draws[0] > HALTS_PER_S * step_s)
        self._paces_m_s = np.where(swerves & (self._paces_m_s < 0.3), 0.3 + draws[2], self._paces_m_s)
        self._shyness = np.where(draws[1] < step_s / HIDDEN_FOR_S, draws[2], self._shyness)
        cells = (robot - floor.corner) / CELL_M, (self._places - floor.corner) / CELL_M
        self.crowded |= crowded
        opacities_per_m = floor.opacities_per_m() * (CROWDED_SHARE if self.crowded else 1.0)
        clear, blocked = _lines_of_sight(opacities_per_m, *cells)
        self._exposed = clear > self._shyness
        blocked[abs(self._places - robot) < NEAREST_M] = 1
        self._weigh(np.exp(-BLOCKED_PER_S * step_s * blocked))

    def not_in_view(self, pose: Pose, half_view_rad: float, others: list[complex], step_s: float) -> None:
        """A frame from this pose showed only those others."""
        offsets = (self._places - complex(pose.x_m, pose.y_m)) * cmath.rect(1, -pose.heading_rad)
        in_view = self._exposed & (abs(np.angle(offsets)) < half_view_rad)
        self._covered = np.zeros(PARTICLES, bool)
        for other in others:
            behind = (self._places - other) / cmath.rect(1, cmath.phase(other - complex(pose.x_m, pose.y_m)))
            covered = abs(behind.imag) < SHOULDER_M * abs(offsets) / abs(other - complex(pose.x_m, pose.y_m))
            in_view = np.where(covered, behind.real < 2 * SHOULDER_M, in_view)
            self._covered |= covered & ~in_view
        self._faced_s = np.where(in_view, self._faced_s + step_s, 0.0)
        self._weigh(np.where(in_view, math.exp(-step_s / NOTICED_S), 1.0))

    def maybe_at(self, place: complex) -> None:
        """The camera shows a body there."""
        self._weigh(1 + BODY_ODDS * np.exp(-((abs(self._places - place) / BODY_SD_M) ** 2) / 2))

    def hear(self, ping: Ping, floor: LocalMap, *, anothers: bool) -> bool:
        """Returns whether the echo was likely theirs. `anothers` means that a bystander explains it."""
        origin, axis, half_rad, range_m = ping
        offsets = (self._places - origin) / axis
        fronts_m = abs(offsets) - LEGS_M
        inside = (abs(np.angle(offsets)) < half_rad + LEGS_M / (fronts_m + LEGS_M)) & (
            fronts_m < SONAR_FINDS_M
        )
        mapped = (floor.obstacles(origin, range_m + ECHO_SD_M) - origin) / axis
        explained = ((abs(mapped) > range_m - ECHO_SD_M) & (abs(np.angle(mapped)) < half_rad)).any()
        on_arc = np.exp(-(((fronts_m - range_m) / ECHO_SD_M) ** 2) / 2)
        on_arc *= 1.0 if explained or anothers else ECHO_ODDS
        odds = np.where(fronts_m < range_m, SONAR_MISSES, 1.0) + on_arc * (self._faced_s < 2 * NOTICED_S)
        self._weigh(np.where(inside & self._exposed, odds, 1.0))
        return bool(self._weights @ (inside & (on_arc > 1)) > SURE_CHANCE)

    def scan(self, scan: Scan, pose: Pose, seen: list[Legs]) -> Legs | None:
        """A laser's scan, which shows those legs. Returns any that are all but surely the person's."""
        x_m, y_m, heading_rad = pose.plus(scan.mount)
        offsets = (self._places - complex(x_m, y_m)) * cmath.rect(1, -heading_rad - scan.first_rad)
        beams = (np.angle(offsets) * np.sign(scan.step_rad) % math.tau / abs(scan.step_rad)).round()
        ranges_m = np.nan_to_num(np.array([*scan.ranges_m, 0], float))
        reached_m = ranges_m[beams.astype(int).clip(0, len(scan.ranges_m))]
        odds = np.where(reached_m > abs(offsets) + LEGS_M, SEEN_THROUGH, 1.0)
        seen = [legs for legs in seen if not legs.another]
        for legs in seen:
            odds += LEGS_ODDS * np.exp(-((abs(self._places - legs.place) / LEGS_SD_M) ** 2) / 2)
        self._weigh(odds)
        return next(
            (legs for legs in seen if self.chance_near(legs.place, 2 * LEGS_SD_M) > SURE_CHANCE), None
        )

    def _weigh(self, odds: Floats) -> None:
        self._weights = self._weights * odds + 1e-30
        self._weights /= self._weights.sum()

    def _resample(self) -> None:
        marks = (np.arange(PARTICLES) + self._rng.random()) / PARTICLES
        kept = self._weights.cumsum().searchsorted(marks).clip(0, PARTICLES - 1)
        self._places, self._paces_m_s = self._places[kept], self._paces_m_s[kept]
        self._courses_rad = self._courses_rad[kept] + self._rng.normal(0, 0.1, PARTICLES)
        self._faced_s, self._exposed, self._covered = (
            self._faced_s[kept],
            self._exposed[kept],
            self._covered[kept],
        )
        self._bends_per_m, self._shyness = self._bends_per_m[kept], self._shyness[kept]
        self._weights = np.full(PARTICLES, 1 / PARTICLES)


@kernel
def _lines_of_sight(opacities_per_m: Floats, robot: complex, places: Floats) -> tuple[Floats, Floats]:
    """For each place, in cells: the chance of a clear line to it, and whether it is inside an obstacle."""
    clear, blocked = np.empty(len(places)), np.zeros(len(places))
    for index in range(len(places)):
        length = abs(places[index] - robot)
        way, depth = (places[index] - robot) / (length + 1e-9), 0.0
        for step in range(2, int(length) + 1):
            point = robot + way * step
            if 0 <= point.real < CELLS and 0 <= point.imag < CELLS:
                opacity_per_m = opacities_per_m[int(point.imag), int(point.real)]
                depth += opacity_per_m * CELL_M * (step < length - 2)
                blocked[index] = opacity_per_m > 1
        clear[index] = math.exp(-depth)
    return clear, blocked
