"""A name stays with its own person, and its outcome says what the bank did."""

import asyncio

import pytest

from heeler.types.lock import LockState
from heeler.types.messages import Action
from heeler_server.fleet.commands import Request
from heeler_server.fleet.naming import NameInUse, Names
from heeler_server.fleet.views import Outcome
from support.dashboard import BYSTANDER, Site, target_box


class Rig(Site):
    """The fleet and the bank with no web server, so that nothing is tended unless a test says so."""

    def __init__(self, data_dir):
        super().__init__(data_dir)
        self._socket.close()
        self.names = Names(self.fleet, self.store)
        self.rex = self.robot()
        self.rex.send_frame()

    def call(self, function, *arguments):
        return function(*arguments)

    def give(self, action, same_person=False, **details):
        return asyncio.run(self.names.command("rex", Request(action, **details), same_person))

    def tend(self):
        self.rex.send_frame()
        asyncio.run(self.names.tend())
        return [(c.target_id, c.person) for c in self.rex.commands if c.action is Action.NAME]

    def click(self, box=None):
        """The robot obeys: it takes a new target, and drops the name."""
        self.rex.send_frame()
        self.give(
            Action.SELECT, frame_index=self.rex.frame_index, box=box or target_box(self.rex.frame_index)
        )
        self.rex.confirm()
        self.rex.target_id, self.rex.person, self.rex.stored = self.rex.target_id + 1, None, False

    @property
    def newest(self):
        return self.fleet.robot("rex").commands[-1]


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    with rig.store:
        yield rig


@pytest.fixture
def ada(rig):
    rig.teach("Ada")
    rig.rex.person, rig.rex.stored = "Ada", True
    rig.rex.send_frame()


def test_a_name_is_done_only_once_the_bank_has_stored_its_person(rig):
    rig.give(Action.NAME, person="Ada")
    rig.rex.confirm()
    rig.rex.person, rig.rex.held_back = "Ada", "No clear view."
    rig.rex.send_frame()
    assert rig.newest.outcome is Outcome.PENDING
    rig.now_s += 6
    assert rig.newest.outcome is Outcome.REFUSED and "No clear view." in rig.newest.reason
    assert rig.fleet.robot("rex").held_back == "No clear view."
    rig.rex.stored = True
    rig.rex.send_frame()
    assert (rig.newest.outcome, rig.newest.reason) == (Outcome.DONE, None)


def test_a_name_for_an_unconfirmed_lock_never_reaches_even_a_robot_that_would_keep_it(rig):
    rig.rex.lock = LockState.UNCONFIRMED
    rig.rex.send_frame()
    assert "Confirm or choose" in rig.give(Action.NAME, person="Ada").reason
    assert rig.rex.commands == []
    rig.give(Action.CONFIRM)
    assert rig.give(Action.NAME, person="Ada").outcome is Outcome.PENDING


@pytest.mark.parametrize(("face_of", "why"), [({1: "Bob"}, "another face"), ({}, "cannot tell")])
def test_a_stored_name_needs_the_operators_word_unless_the_face_is_theirs(rig, face_of, why):
    rig.teach("Ada")
    rig.rex.face_of = face_of
    with pytest.raises(NameInUse, match=why):
        rig.give(Action.NAME, person="Ada")
    assert rig.rex.commands == []
    rig.give(Action.NAME, person="Ada", same_person=True)
    assert (rig.tend(), rig.rex.vouched) == ([(1, "Ada")], [(1, "Ada")])


def test_a_stored_name_goes_to_its_own_face_unasked_and_to_that_target_alone(rig):
    rig.teach("Ada")
    rig.rex.face_of = {1: "Ada"}
    rig.give(Action.NAME, person="Ada")
    assert (rig.tend(), rig.rex.vouched) == ([(1, "Ada")], [])


def test_a_click_on_the_named_persons_own_face_keeps_the_name(rig, ada):
    rig.click()
    assert rig.tend() == rig.tend() == rig.rex.vouched == [(2, "Ada")]


def test_a_click_on_somebody_else_passes_no_name_and_a_click_back_returns_it(rig, ada):
    rig.rex.face_of = {2: "Bob", 3: "Ada"}
    rig.click(BYSTANDER)
    assert rig.tend() == []
    rig.click(BYSTANDER)
    assert (rig.tend(), rig.rex.vouched) == ([(3, "Ada")], [])


def test_a_click_on_somebody_else_straight_after_one_on_the_person_passes_no_name(rig, ada):
    rig.click()
    rig.click(BYSTANDER)
    assert rig.tend() == []


def test_a_refused_click_passes_no_name_to_a_later_target(rig, ada):
    rig.give(Action.SELECT, frame_index=rig.rex.frame_index, box=target_box(rig.rex.frame_index))
    rig.rex.confirm("That frame is too old.")
    rig.rex.target_id, rig.rex.person = 2, None
    assert rig.tend() == []


def test_a_forgotten_name_is_shown_no_more_and_is_not_given_back(rig, ada):
    rig.click()
    asyncio.run(rig.names.forget("ADA"))
    view = rig.fleet.robot("rex")
    assert (view.status.person, view.picture_age_s, rig.fleet.picture("rex")) == (None, None, None)
    assert rig.tend() == []
