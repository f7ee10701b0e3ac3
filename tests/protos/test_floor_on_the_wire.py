from heeler.types.estimate import LOST
from heeler.types.floor import MOST_POINTS, FloorView
from heeler.types.messages import BaseStatus, Status
from heeler_protos.convert import status_from_wire, status_to_wire
from heeler_protos.floor import floor_from_wire
from heeler_protos.v1 import link_pb2 as wire


def test_a_floor_view_crosses_the_wire_whole():
    view = FloorView(0.25, (2.0, -0.5), 0.15, ((1.0, 0.0), (1.5, -0.25)), ((0.5, 3.0),), ((0.0, 0.0),))
    for floor in (view, FloorView(0.25), None):
        status = Status(1.0, LOST, 1, True, None, BaseStatus(True, 0.5, 0.0, None, None, None, floor))
        assert status_from_wire(status_to_wire(status)) == status


def test_a_list_that_is_too_long_or_ends_in_half_a_point_is_cut():
    view = floor_from_wire(wire.FloorView(person=[1], trail=[1, 2, 3], obstacles=[1] * 100_000))
    assert (view.person, len(view.trail), len(view.obstacles)) == (None, 1, MOST_POINTS)
