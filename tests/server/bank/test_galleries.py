"""Faces and body looks, each under its model."""

import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler_protos import bank_file
from heeler_server.bank.galleries import KEPT_DAYS, MAX_MODELS
from heeler_server.bank.store import BankStore
from support.banks import DEFAULT, Clock, embedding, sighting

DAY_S = 86_400


@pytest.fixture
def clock():
    clock = Clock()
    clock.now_s = 20_000 * DAY_S + 1000
    return clock


@pytest.fixture
def store(tmp_path, clock):
    with BankStore(tmp_path / "server", clock) as store:
        yield store


def body(seed):
    vector = np.random.default_rng(seed).normal(size=256).astype(np.float32)
    return vector / np.linalg.norm(vector)


def ada(store, **models):
    return store.person("Ada", DEFAULT, **{"body_model": "reid"} | models)


def test_a_body_look_is_todays_for_one_day_and_a_face_for_good(store, clock):
    ada(store).learn(*sighting(), embedding(0), body(1))
    assert ada(store).bodies().today[0] == pytest.approx(body(1), abs=1e-6)
    assert not len(ada(store).bodies().earlier)

    clock.now_s += DAY_S
    assert (len(ada(store).bodies().today), len(ada(store).faces())) == (0, 1)
    ada(store).learn(*sighting(), None, body(2))
    (today,), (earlier,) = ada(store).bodies()
    assert (today @ body(2), earlier @ body(1)) == pytest.approx((1, 1))
    assert (store.people()[0].faces, store.people()[0].bodies) == (1, 2)


def test_only_the_last_days_of_body_looks_are_kept(store, clock):
    for day in range(KEPT_DAYS + 3):
        clock.now_s += DAY_S
        ada(store).learn(*sighting(), embedding(0), body(day))
    kept = np.vstack(ada(store).bodies())
    assert [day for day in range(KEPT_DAYS + 3) if (kept @ body(day)).max() > 0.99] == [
        *range(3, KEPT_DAYS + 3)
    ]
    assert len(ada(store).faces()) == 1


def test_one_models_embeddings_are_never_given_to_another(store):
    ada(store).learn(*sighting(), embedding(0), body(1))
    other = ada(store, face_model="other-faces", body_model="other-bodies")
    assert (len(other.faces()), *map(len, other.bodies())) == (0, 0, 0)
    assert other.learn(*sighting(), np.ones(512), np.ones(64))
    assert (other.faces().shape, ada(store).faces().shape) == ((1, 512), (1, 128))


def test_a_model_that_changes_its_length_or_is_one_too_many_stores_nothing_and_says_why(store):
    ada(store).learn(*sighting(), None, body(1))
    person = ada(store)
    assert not person.learn(*sighting(), None, np.ones(64)) and "256 values" in person.trouble
    stored = [ada(store, body_model=f"m{n}").learn(*sighting(), None, body(1)) for n in range(MAX_MODELS)]
    assert stored == [True] * (MAX_MODELS - 1) + [False]
    assert store.people()[0].detections == MAX_MODELS


def test_an_import_does_not_make_yesterdays_clothes_todays(store, clock, tmp_path):
    ada(store).learn(*sighting(), embedding(0), body(1))
    clock.now_s += DAY_S
    with BankStore(tmp_path / "other", clock) as other:
        other.import_(store.export("Ada"))
        assert [len(looks) for looks in ada(other).bodies()] == [0, 1]
        assert other.export("Ada").count(b"reid") == 1


@pytest.mark.parametrize(
    ("field", "value"),
    [("day", "soon"), ("model", ""), ("dimensions", 0), ("dimensions", 100), ("data", b"xx")],
)
def test_an_export_with_an_unsound_gallery_imports_nothing(store, field, value):
    ada(store).learn(*sighting(), None, body(1))
    contents = bank_file.from_bytes(store.export("Ada"), "export")
    setattr(contents.galleries[0], field, value)
    with pytest.raises(HeelerError, match="damaged"):
        store.import_(bank_file.to_bytes(contents), "Copy")
    assert not store.holds("Copy")
