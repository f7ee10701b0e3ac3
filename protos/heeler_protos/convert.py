"""Library types to wire messages and back. Nothing here judges values: the server's intake does."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from google.protobuf.message import Message

from heeler.types.box import Box
from heeler.types.detection import Detection, Kind
from heeler.types.estimate import Estimate, State
from heeler.types.lock import LockState
from heeler.types.messages import (
    NO_TARGET,
    Action,
    BaseStatus,
    Command,
    Feedback,
    Hello,
    Offer,
    Refusal,
    Status,
)
from heeler_protos.channel import PROTOCOL_VERSION
from heeler_protos.floor import floor_from_wire, floor_to_wire
from heeler_protos.v1 import link_pb2 as wire

STATE_TO_WIRE = {state: wire.State.Value(f"STATE_{state.name}") for state in State}
_ACTION_TO_WIRE = {action: wire.Action.Value(f"ACTION_{action.name}") for action in Action}
_REFUSAL_TO_WIRE = {None: wire.REFUSAL_NONE} | {
    refusal: wire.Refusal.Value(f"REFUSAL_{refusal.name}") for refusal in Refusal
}
_LOCK_TO_WIRE = {lock: wire.LockState.Value(f"LOCK_STATE_{lock.name}") for lock in LockState}
_KIND_TO_WIRE = {kind: wire.Kind.Value(f"KIND_{kind.name}") for kind in Kind}
_LOCKS = {number: lock for lock, number in _LOCK_TO_WIRE.items()}
_KINDS = {number: kind for kind, number in _KIND_TO_WIRE.items()}
_STATES = {number: state for state, number in STATE_TO_WIRE.items()}
_ACTIONS = {number: action for action, number in _ACTION_TO_WIRE.items()}
_REFUSALS = {number: refusal for refusal, number in _REFUSAL_TO_WIRE.items()}


def optional(message: Message, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def _box_to_wire(box: Box | None) -> wire.Box | None:
    return None if box is None else wire.Box(**box._asdict())


def _box(message: Message, field: str) -> Box | None:
    box = optional(message, field)
    return None if box is None else Box(box.x, box.y, box.w, box.h)


def _flat(points: Iterable[tuple[float, float]]) -> list[float]:
    return list(chain.from_iterable(points))


def _points(flat: Sequence[float]) -> tuple[tuple[float, float], ...]:
    return tuple(zip(flat[::2], flat[1::2], strict=False))


def state_from_wire(state: wire.State.ValueType) -> State:
    return _STATES.get(state, State.LOST)


def _estimate_to_wire(estimate: Estimate) -> wire.Estimate:
    state = STATE_TO_WIRE[estimate.state]
    return wire.Estimate(state=state, box=_box_to_wire(estimate.box), confidence=estimate.confidence)


def _estimate(message: wire.Estimate) -> Estimate:
    return Estimate(state_from_wire(message.state), _box(message, "box"), message.confidence)


def _lock(message: wire.Offer | wire.Status, trusted: bool) -> LockState:
    """The field is optional in version 1, so without it the lock is read from the rest of the message."""
    implied = LockState.CHOSEN if trusted else LockState.UNCONFIRMED
    return _LOCKS.get(message.lock, LockState.NONE if message.target_id == NO_TARGET else implied)


def _detection_to_wire(found: Detection) -> wire.Detection:
    return wire.Detection(
        box=_box_to_wire(found.box),
        score=found.score,
        landmarks=_flat(found.landmarks),
        kind=_KIND_TO_WIRE[found.kind],
    )


def hello_to_wire(hello: Hello) -> wire.Hello:
    settings = hello.tracker.model_dump_json()
    return wire.Hello(protocol_version=PROTOCOL_VERSION, run_id=hello.run_id, tracker_json=settings)


def offer_to_wire(offer: Offer) -> wire.Offer:
    return wire.Offer(
        sequence=offer.sequence,
        frame_index=offer.frame_index,
        captured_at_s=offer.captured_at_s,
        jpeg=offer.jpeg,
        frame_width=offer.frame_size[0],
        frame_height=offer.frame_size[1],
        target_id=offer.target_id,
        estimate=_estimate_to_wire(offer.estimate),
        introduces=bool(offer.introduces),
        chosen=bool(offer.chosen),
        person=offer.person,
        particles=_flat(offer.particles),
        lock=_LOCK_TO_WIRE[offer.lock],
        turned=offer.turned,
    )


def offer_from_wire(message: wire.Offer) -> Offer:
    return Offer(
        sequence=message.sequence,
        frame_index=message.frame_index,
        captured_at_s=message.captured_at_s,
        jpeg=message.jpeg,
        frame_size=(message.frame_width, message.frame_height),
        target_id=message.target_id,
        estimate=_estimate(message.estimate),
        introduces=message.introduces,
        chosen=message.chosen,
        person=optional(message, "person"),
        particles=_points(message.particles),
        lock=_lock(message, message.chosen),
        turned=tuple(message.turned),
    )


def feedback_to_wire(feedback: Feedback) -> wire.Feedback:
    return wire.Feedback(
        sequence=feedback.sequence,
        frame_index=feedback.frame_index,
        target_id=feedback.target_id,
        detections=map(_detection_to_wire, feedback.detections),
        target=_box_to_wire(feedback.target),
        face=_box_to_wire(feedback.face),
        verified=bool(feedback.verified),
        contradicted=bool(feedback.contradicted),
        needs_introduction=bool(feedback.needs_introduction),
        refusal=_REFUSAL_TO_WIRE[feedback.refusal],
        upload_s=feedback.upload_s,
        pause_s=feedback.pause_s,
        supported=bool(feedback.supported),
        body=_box_to_wire(feedback.body),
    )


def feedback_from_wire(message: wire.Feedback) -> Feedback:
    return Feedback(
        sequence=message.sequence,
        frame_index=message.frame_index,
        target_id=message.target_id,
        detections=tuple(
            Detection(box, found.score, _points(found.landmarks), _KINDS.get(found.kind, Kind.OBJECT))
            for found in message.detections
            if (box := _box(found, "box"))
        ),
        target=_box(message, "target"),
        face=_box(message, "face"),
        verified=message.verified,
        contradicted=message.contradicted,
        needs_introduction=message.needs_introduction,
        refusal=_REFUSALS.get(message.refusal, Refusal.SERVER_FAULT),
        upload_s=message.upload_s,
        pause_s=message.pause_s,
        supported=message.supported,
        body=_box(message, "body"),
    )


def command_to_wire(command: Command, issued_clock_s: float) -> wire.Command:
    return wire.Command(
        id=command.id,
        action=_ACTION_TO_WIRE[command.action],
        issued_clock_s=issued_clock_s,
        target_id=command.target_id,
        frame_index=command.frame_index,
        box=_box_to_wire(command.box),
        person=command.person,
    )


def command_from_wire(message: wire.Command) -> Command:
    """An action that this version does not know stops the robot."""
    return Command(
        id=message.id,
        action=_ACTIONS.get(message.action, Action.STOP),
        target_id=optional(message, "target_id"),
        frame_index=optional(message, "frame_index"),
        box=_box(message, "box"),
        person=optional(message, "person"),
    )


def status_to_wire(status: Status) -> wire.Status:
    return wire.Status(
        captured_at_s=status.captured_at_s,
        estimate=_estimate_to_wire(status.estimate),
        target_id=status.target_id,
        trusted=bool(status.trusted),
        person=status.person,
        base=_base_to_wire(status.base) if status.base else None,
        lock=_LOCK_TO_WIRE[status.lock],
        lock_reason=status.lock_reason,
    )


def status_from_wire(message: wire.Status) -> Status:
    return Status(
        captured_at_s=message.captured_at_s,
        estimate=_estimate(message.estimate),
        target_id=message.target_id,
        trusted=message.trusted,
        person=optional(message, "person"),
        base=_base(message.base) if message.HasField("base") else None,
        lock=_lock(message, message.trusted),
        lock_reason=message.lock_reason,
    )


def _base_to_wire(base: BaseStatus) -> wire.BaseStatus:
    fields = dict(vars(base))
    floor = fields.pop("floor")
    return wire.BaseStatus(**fields, floor=floor and floor_to_wire(floor))


def _base(message: wire.BaseStatus) -> BaseStatus:
    return BaseStatus(
        connected=message.connected,
        speed_m_s=message.speed_m_s,
        turn_rad_s=message.turn_rad_s,
        battery_v=optional(message, "battery_v"),
        latched=optional(message, "latched"),
        holding=optional(message, "holding"),
        floor=floor_from_wire(message.floor) if message.HasField("floor") else None,
    )
