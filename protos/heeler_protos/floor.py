"""The floor view on the wire, where a coordinate within 3 m of the base takes one byte."""

from collections.abc import Iterable, Sequence

from heeler.types.floor import MOST_POINTS, FloorView, Point
from heeler_protos.v1 import link_pb2 as wire

UNITS_PER_M = 20


def floor_to_wire(view: FloorView) -> wire.FloorView:
    return wire.FloorView(
        radius=round(view.radius_m * UNITS_PER_M),
        person=_flat([view.person] if view.person else []),
        spread=round(view.spread_m * UNITS_PER_M),
        trail=_flat(view.trail),
        obstacles=_flat(view.obstacles),
        plan=_flat(view.plan),
    )


def floor_from_wire(message: wire.FloorView) -> FloorView:
    """Points beyond the most that a view holds are dropped."""
    return FloorView(
        radius_m=message.radius / UNITS_PER_M,
        person=next(iter(_points(message.person)), None),
        spread_m=message.spread / UNITS_PER_M,
        trail=_points(message.trail),
        obstacles=_points(message.obstacles),
        plan=_points(message.plan),
    )


def _flat(points: Iterable[Point]) -> list[int]:
    return [round(metres * UNITS_PER_M) for point in points for metres in point]


def _points(flat: Sequence[int]) -> tuple[Point, ...]:
    metres = [units / UNITS_PER_M for units in flat[: 2 * MOST_POINTS]]
    return tuple(zip(metres[::2], metres[1::2], strict=False))
