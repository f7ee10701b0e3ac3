"""The whole path on a fake clock: tracker, link, the server's session, pilot and a simulated Pioneer."""

from dataclasses import replace

import pytest

from heeler import Frame, State
from heeler.types.lock import LockState
from heeler.types.messages import Action, Command, Hello
from heeler_lab.emulation import parse_link
from heeler_lab.offline import Offline
from heeler_robot.bases.base import Velocity
from heeler_robot.config import Config, load_config
from heeler_robot.following.pilot import Pilot
from heeler_robot.operator.commands import DASHBOARD
from heeler_server.identity.session import Session
from heeler_server.vision import load_vision
from support.pioneer import Rig
from support.stage import WALL, head_at, is_on, scene

ANN, BEA = head_at(230, 90, 90), head_at(70, 80, 56)
BOTH = scene(ann=ANN, bea=BEA)


class Run:
    def __init__(self, link="wifi", preset=None, **options):
        config, self.rig, self.index = load_config(preset=preset), Rig(), 0
        self.rig.run(1, Velocity.ZERO)
        self.origin_s = self.rig.now_s
        pilot = Pilot(self.rig.base, config.camera, config.follow.model_copy(update={"odometry": False}))
        self.offline = Offline(config, parse_link(link), load_vision("haar"), pilot=pilot, **options)
        self.pipeline = self.offline.pipeline

    def alter_answers(self, **changes):
        session = self.offline.session
        session.answer = lambda offer, image: replace(type(session).answer(session, offer, image), **changes)

    def play(self, seconds, image=BOTH, command=None):
        turns = []
        for _ in range(round(seconds * 15)):
            frame = Frame(self.index, self.origin_s + self.index / 15, image)
            turns.append(self.pipeline.step(frame, frame.captured_at_s, [command] if command else []))
            self.index, command = self.index + 1, None
        return turns


def moved(turns):
    return any(turn.order.velocity != Velocity.ZERO for turn in turns)


def test_a_lock_of_its_own_waits_for_confirmation():
    run = Run()
    turns = run.play(2)
    assert turns[-1].estimate.box.overlap(ANN) > 0.5 and not moved(turns)
    assert moved(run.play(1, command=Command(1, Action.CONFIRM)))


def test_a_confirmation_meant_for_another_lock_is_refused(caplog):
    run = Run()
    run.play(0.1, command=Command(1, Action.CONFIRM))
    run.play(2)
    assert not moved(run.play(1, command=Command(2, Action.CONFIRM, target_id=7)))
    assert "no target to confirm" in caplog.text and "has changed" in caplog.text


def test_a_lock_that_is_out_of_sight_cannot_be_confirmed(caplog):
    run = Run()
    run.play(2)
    run.play(1.2, WALL)
    run.play(0.1, WALL, Command(1, Action.CONFIRM))
    turns = run.play(2)
    assert turns[-1].estimate.box and not moved(turns) and "out of sight" in caplog.text


@pytest.mark.parametrize("person", [None, "Ann"])
def test_only_recognition_under_a_name_releases_the_base(person):
    run = Run(person=person)
    run.alter_answers(verified=False)
    assert not moved(run.play(2))
    run.alter_answers(verified=True)
    turns = run.play(1)
    assert moved(turns) == (turns[-1].lock is LockState.RECOGNISED) == bool(person)


def test_an_unconfirmed_lock_takes_no_name_so_none_passes_to_the_next_choice(caplog):
    run = Run()
    run.play(0.1, command=Command(1, Action.NAME, person="Ann"))
    seen = [message.frame_index for turn in run.play(2) for message in turn.arrived][-1]
    run.play(0.1, command=Command(2, Action.NAME, person="Ann"))
    run.play(0.5, command=Command(3, Action.SELECT, frame_index=seen, box=BEA))
    assert run.pipeline.lock.person is None
    assert "nobody to name" in caplog.text and "Confirm or choose the person first" in caplog.text


def test_a_selection_older_than_the_trackers_history_is_refused(caplog):
    run = Run(box=ANN)
    seen = [message.frame_index for turn in run.play(1) for message in turn.arrived][-1]
    run.play(4)
    turns = run.play(0.5, command=Command(1, Action.SELECT, frame_index=seen, box=BEA))
    assert is_on(turns[-1].estimate, ANN) and "too old" in caplog.text


def test_a_disputed_track_that_an_operator_confirms_is_a_new_target_without_the_name():
    run = Run(box=ANN, person="Ann")
    run.play(1)
    run.alter_answers(target=None, supported=False)
    turns = run.play(2.5)
    assert turns[-1].lock is LockState.DISPUTED and not moved(turns[-12:])
    run.alter_answers()
    assert run.play(2, command=Command(1, Action.CONFIRM))[-1].lock is LockState.CHOSEN
    assert (run.pipeline.lock.target_id, run.pipeline.lock.person) == (2, None)


def test_a_box_that_is_only_a_prediction_cannot_be_confirmed(caplog):
    run = Run()
    run.play(2)
    assert run.play(0.13, WALL)[-1].estimate.state is State.COASTING
    assert run.play(0.1, WALL, Command(1, Action.CONFIRM))[-1].lock is LockState.UNCONFIRMED
    assert "out of sight" in caplog.text


def test_a_lock_of_its_own_that_was_found_again_is_introduced_anew_when_confirmed():
    run = Run()
    run.play(2)
    run.play(1.2, WALL)
    assert run.play(2)[-1].estimate.state is State.TRACKING
    assert run.play(0.1, command=Command(1, Action.CONFIRM))[-1].trusted
    assert run.pipeline.lock.target_id == 2


def test_a_resume_that_may_be_older_than_a_stop_at_the_robot_is_refused():
    run = Run(box=ANN)
    operator, resume = run.pipeline.operator, Command(2, Action.RESUME)
    run.pipeline.listen(10.0, [Command(1, Action.STOP)])
    assert "Resume again" in operator.obey(resume, DASHBOARD, None, 12.0) and run.rig.base.latched
    assert operator.obey(resume, DASHBOARD, None, 13.5) is None and not run.rig.base.latched


def test_a_confirmation_of_a_picture_from_before_a_loss_is_refused(caplog):
    run = Run("cut", box=ANN)
    seen = run.play(1)[-1].frame.index
    run.play(1.2, WALL)
    assert run.play(1)[-1].estimate.box
    run.play(0.1, command=Command(1, Action.CONFIRM, frame_index=seen))
    assert "has broken since" in caplog.text


@pytest.mark.parametrize("options", [{"box": ANN}, {"auto_start": True}])
def test_an_operators_box_or_auto_start_drives_at_once(options):
    assert moved(Run(**options).play(2))


def test_the_base_stops_when_the_target_is_lost():
    run = Run(box=ANN)
    run.play(1)
    turns = run.play(1.2, WALL)
    assert turns[-1].estimate.state is State.LOST
    assert all(turn.order.velocity.speed_m_s == 0 for turn in turns if turn.estimate.state is State.LOST)
    assert all(turn.order.velocity.speed_m_s == 0 for turn in turns[12:])


def test_the_detector_preset_shows_each_detection_as_it_arrives():
    turns = Run("lan", "detector").play(1.4, scene(ann=ANN))[6:]
    found = [[answer.target for answer in turn.arrived if answer.target] or [None] for turn in turns]
    assert [turn.estimate.box for turn in turns] == [boxes[-1] for boxes in found]
    assert sum(turn.estimate.box is not None for turn in turns) >= 5


def test_with_no_server_a_face_is_ranged_and_an_object_is_not():
    assert Run("cut", box=ANN).play(1)[-1].order.person_range_m > 0
    assert Run("cut", box=head_at(150, 180, 50)).play(1)[-1].order.person_range_m is None


def test_a_selection_in_a_past_frame_changes_the_target_and_drops_the_name():
    run = Run(box=ANN, person="Ann")
    seen = [message.frame_index for turn in run.play(2) for message in turn.arrived][-3]
    turns = run.play(2, command=Command(1, Action.SELECT, frame_index=seen, box=BEA))
    assert is_on(turns[-1].estimate, BEA) and turns[-1].trusted and run.pipeline.lock.person is None


def test_a_bad_selection_leaves_the_target_alone(caplog):
    run = Run(box=ANN)
    run.play(1)
    run.play(0.1, command=Command(1, Action.SELECT, frame_index=0, box=BEA._replace(w=1)))
    turns = run.play(0.5, command=Command(2, Action.SELECT, frame_index=900, box=BEA))
    assert is_on(turns[-1].estimate, ANN) and "too small" in caplog.text and "too old" in caplog.text


def test_a_stop_is_heard_while_the_camera_is_silent():
    run = Run(box=ANN)
    run.pipeline.listen(run.origin_s, [Command(1, Action.STOP)])
    assert run.rig.base.latched == "the keyboard"


def test_a_server_that_has_forgotten_the_target_is_told_again():
    run = Run(box=BEA)
    run.play(1)
    run.offline.session = Session(load_vision("haar"), Hello(0, Config().tracker))
    answers = [message for turn in run.play(2) for message in turn.arrived]
    assert any(answer.needs_introduction for answer in answers) and answers[-1].target.overlap(BEA) > 0.8


def test_a_resume_from_the_dashboard_does_not_undo_a_stop_made_at_the_robot_while_it_travelled():
    run = Run(box=ANN)
    run.play(1)
    run.rig.base.latch("heeler stop")

    def resume():
        now_s = run.play(0.1)[-1].now_s
        return run.pipeline.operator.obey(Command(1, Action.RESUME), DASHBOARD, None, now_s)

    assert "stopped at the robot just now" in resume() and run.rig.base.latched
    run.play(3)
    assert resume() is None and not run.rig.base.latched
