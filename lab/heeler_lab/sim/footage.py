"""Sample footage with its truth, laid out as the public sets are, for those who have none of their own."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tomli_w

from heeler.room.head import MOUTH_AHEAD_M, MOUTH_BELOW_M
from heeler.types.box import Box
from heeler_lab.reports.video_writer import VideoWriter
from heeler_lab.sim.building import COLUMNS, LIGHTINGS, ROWS, Building
from heeler_lab.sim.figure import LOOKS
from heeler_lab.sim.people import TICK_S, walker
from heeler_lab.sim.renderer import EXPOSURE_S, Renderer, SceneState
from heeler_lab.sim.scenes import FIRST_WAIT_S, HALL, LAST_WAIT_S, Scenario, SceneName, stage
from heeler_robot.cameras.lens import CameraSettings, Lens

SIZE = (640, 480)
FPS = 30
PACE_M_S = 0.8
SCENES: tuple[SceneName, ...] = ("crowd", "light")

BODY_CAMERA, BODY_RANGE_M = CameraSettings(pitch_deg=12), 2.4
FACE_CAMERA, FACE_RANGE_M = CameraSettings(field_of_view_deg=50, pitch_deg=35), 1.4
ROOM_CAMERA, ROOM_RANGE_M = CameraSettings(field_of_view_deg=50, height_m=1.8, pitch_deg=-8), 2.6
ROOM_HEADINGS_RAD = {"cam1": -0.35, "cam2": 0.0, "cam3": 0.35}
"""The way that each fixed camera looks, at the middle of the hall. The person faces west, toward them."""


def write_footage(folder: Path, frames: int, seed: int, say: Callable[[str], None]) -> None:
    """Fill `folder` with two data sets, `people` and `faces`, and with a calibrated `room`."""
    for kind, faces in (("people", False), ("faces", True)):
        for scene in SCENES:
            _write_walk(folder / kind / scene, scene, frames, seed, faces=faces)
            say(f"Wrote {folder / kind / scene}")
    _write_room(folder / "room", frames, seed)
    say(f"Wrote {folder / 'room'}")


def _write_walk(folder: Path, scene: SceneName, frames: int, seed: int, *, faces: bool) -> None:
    """The camera takes the person's own path, a little later. For `faces`, they walk backwards."""
    camera, range_m = (FACE_CAMERA, FACE_RANGE_M) if faces else (BODY_CAMERA, BODY_RANGE_M)
    trailing_s = range_m / PACE_M_S
    start_s = FIRST_WAIT_S + trailing_s
    scenario = Scenario(
        scene=scene,
        seed=seed,
        pace_m_s=PACE_M_S,
        seconds=max(start_s + frames / FPS + LAST_WAIT_S, 10),
        facing="backwards" if faces else "forwards",
    )
    world = stage(scenario)
    renderer, leader = Renderer(world.building, world.people, camera, SIZE), world.people[0]

    def moment(at_s: float) -> SceneState:
        at = leader.position(at_s - trailing_s)
        stances = [person.stance(at_s, at_s) for person in world.people]
        return SceneState(at, cmath.phase(leader.position(at_s - 0.3) - at), stances)

    def true_box(seen: SceneState) -> Box | None:
        if not renderer.visible_share(seen, 0):
            return None
        return renderer.face_box(seen, 0) if faces else renderer.body_box(seen, 0)

    times_s = [start_s + index / FPS for index in range(frames)]
    _film(folder / "video.mp4", renderer, moment, times_s)
    rows = [_otb_row(true_box(moment(at_s))) for at_s in times_s]
    (folder / "groundtruth_rect.txt").write_text("".join(rows), encoding="utf-8")


def _otb_row(box: Box | None) -> str:
    """OTB counts pixels from 1."""
    return f"{box.x + 1:.1f},{box.y + 1:.1f},{box.w:.1f},{box.h:.1f}\n" if box else "NaN,NaN,NaN,NaN\n"


def _write_room(folder: Path, frames: int, seed: int) -> None:
    """One person steps round an oval in daylight, in front of three fixed cameras."""
    ticks_s = np.arange(0, frames / FPS + 1, TICK_S)
    path = HALL / 2 + 0.4 * np.cos(0.8 * ticks_s) + 0.7j * np.sin(0.8 * ticks_s)
    person = walker(LOOKS[0], path, np.random.default_rng(seed))
    steady = person.motions * (1, 0, 1, 1)  # with no turn of the head, so that every camera sees the face
    person = replace(person, motions=steady, headings_rad=np.full(len(path), math.pi))
    building = Building(seed, open_plan=True, lightings=[LIGHTINGS[0]] * (COLUMNS * ROWS))
    times_s = [index / FPS for index in range(frames)]

    tables = {}
    for name, heading_rad in ROOM_HEADINGS_RAD.items():
        at = HALL / 2 - cmath.rect(ROOM_RANGE_M, heading_rad)

        def moment(at_s: float, at: complex = at, heading_rad: float = heading_rad) -> SceneState:
            return SceneState(at, heading_rad, [person.stance(at_s, at_s)])

        _film(folder / f"{name}.mp4", Renderer(building, [person], ROOM_CAMERA, SIZE), moment, times_s)
        tables[name] = {"name": name, **_calibration(at, heading_rad)}
    (folder / "calibration.toml").write_text(tomli_w.dumps(tables), encoding="utf-8")

    rows = ["frame,x_m,y_m,z_m\n"]
    for index, at_s in enumerate(times_s):
        mouth = person.position(at_s) - MOUTH_AHEAD_M
        rows.append(f"{index},{mouth.real:.3f},{mouth.imag:.3f},{person.face_height_m - MOUTH_BELOW_M:.3f}\n")
    (folder / "mouth3d.csv").write_text("".join(rows), encoding="utf-8")


def _calibration(at: complex, heading_rad: float) -> dict[str, Any]:
    """A room camera's table, as Anipose writes it."""
    lens = Lens(ROOM_CAMERA, SIZE)
    matrix = np.array([[lens.focal_px, 0, SIZE[0] / 2], [0, lens.focal_px, SIZE[1] / 2], [0, 0, 1]])
    cos, sin = math.cos(heading_rad), math.sin(heading_rad)
    axes = np.linalg.solve(matrix, lens.projection) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return {
        "size": list(SIZE),
        "matrix": matrix.tolist(),
        "distortions": [0.0] * 4,
        "rotation": cv2.Rodrigues(axes)[0].ravel().tolist(),
        "translation": (-axes @ (at.real, at.imag, ROOM_CAMERA.height_m)).tolist(),
    }


def _film(
    path: Path, renderer: Renderer, moment: Callable[[float], SceneState], times_s: list[float]
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path) as video:
        for at_s in times_s:
            video.write(renderer.render(moment(at_s), moment(at_s - EXPOSURE_S)), at_s)
