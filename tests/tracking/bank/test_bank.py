import contextlib
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.bank.bank import MAX_CLUSTERS, MAX_INSTANCES, MAX_LOOKS, Bank, Entry, scene_histogram
from heeler.bank.codec import pack, unpack
from heeler.bank.profile import Describer
from heeler.presets import preset
from heeler.settings import BankSettings
from support.banks import DEFAULT, THESIS, WITH_DICTIONARY, sighting

SIZE = (0.1, 0.1)
DESCRIBER = Describer(DEFAULT)


def see(bank, room=0, look=0, times=1):
    return [bank.add(*DESCRIBER.describe(*sighting(room, look))) for _ in range(times)][-1]


def scene(room):
    return scene_histogram(sighting(room)[0], "rgb")


def grey(*shares):
    return np.array([*shares] + [0] * (8 - len(shares)), np.float32)


def test_scene_histograms_hold_the_share_of_each_bin():
    image = np.zeros((480, 640, 3), np.uint8)
    image[:, 480:] = (0, 40, 255)  # blue bin 0, green bin 1, red bin 7; grey 100, which is bin 3
    assert scene_histogram(image, "rgb")[[0, 15]] == pytest.approx([0.75, 0.25])
    assert scene_histogram(image, "grey") == pytest.approx(grey(0.75, 0, 0, 0.25))


def test_unclustered_bank_picks_by_equation_4_1():
    # From (0.9, 0.1, 0) the coefficients are sqrt(0.63) + sqrt(0.03) = 0.967 and sqrt(0.81) = 0.9,
    # although the second is nearer by Euclid.
    bank = Bank(BankSettings(scene="grey", clustered=False))
    first = bank.add(grey(0.7, 0.3), {"m": grey(1)}, SIZE)
    second = bank.add(grey(0.9, 0, 0.1), {"m": grey(0, 1)}, SIZE)
    assert bank.ranked(grey(0.9, 0.1), 5) == [first, second]


def test_unclustered_bank_is_the_thesis_s_list_until_it_is_full():
    rng, bank = np.random.default_rng(0), Bank(BankSettings(scene="grey", clustered=False))
    scenes = rng.dirichlet(np.ones(8), MAX_INSTANCES + 50).astype(np.float32)
    entries = [bank.add(each, {"m": grey(1)}, SIZE) for each in scenes[:MAX_INSTANCES]]
    for probe in scenes[MAX_INSTANCES:]:
        assert bank.nearest(probe) is entries[np.sqrt(scenes[:MAX_INSTANCES] * probe).sum(axis=1).argmax()]
    for each in scenes[MAX_INSTANCES:]:
        assert bank.add(each, {"m": grey(1)}, SIZE) is bank.nearest(each)
    assert len(bank) == MAX_INSTANCES


def test_empty_bank_and_bank_that_is_off_offer_nothing():
    off = Bank(BankSettings(scene="off"))
    off.add(scene_histogram(sighting()[0], "off"), {"m": grey(1)}, SIZE)
    assert len(off) == 0
    assert Bank(DEFAULT.bank).nearest(scene(0)) is None


def test_like_detections_become_their_mean():
    bank = Bank(BankSettings(scene="grey"))
    bank.add(grey(0.5, 0.5), {"m": grey(0.6, 0.4)}, (0.1, 0.2))
    bank.add(grey(0.5, 0.5), {"m": grey(0.6, 0.4)}, (0.1, 0.2))
    entry = bank.add(grey(0.53, 0.47), {"m": grey(0.3, 0.7)}, (0.4, 0.5))
    assert (len(bank), entry.support, entry.size) == (1, 3, pytest.approx((0.2, 0.3)))
    assert entry.scene == pytest.approx(grey(0.51, 0.49))
    assert entry.models["m"] == pytest.approx(grey(0.5, 0.5))


def test_each_room_gives_back_its_own_look():
    bank = Bank(DEFAULT.bank)
    entries = [see(bank, room, look=room, times=1 + 10 * room) for room in range(4)]
    assert [bank.nearest(scene(room)) for room in range(4)] == entries


def test_one_room_keeps_several_poses():
    bank = Bank(DEFAULT.bank)
    profile, frontal = see(bank, look=1, times=3), see(bank, look=0, times=200)
    assert [entry.id for entry in bank.ranked(scene(0), 5)] == [frontal.id, profile.id]


@pytest.mark.parametrize("wrong_at", [0, 1, 2])
def test_one_wrong_detection_is_outvoted_and_leaves_no_trace_in_the_right_model(wrong_at):
    bank, (_, right, _) = Bank(DEFAULT.bank), DESCRIBER.describe(*sighting())
    for turn in range(3):
        see(bank, look=99 if turn == wrong_at else 0)
    (entry,) = bank.ranked(scene_histogram(sighting(look=99)[0], "rgb"), 5)
    assert bank.standing() == [entry]
    assert entry.models["correlation"] == pytest.approx(right["correlation"])


def test_flood_of_stray_detections_evicts_no_condition():
    bank = Bank(DEFAULT.bank)
    rooms = [see(bank, room, times=1 + room % 3) for room in range(40)]
    for look in range(1, 300):
        see(bank, room=100 + look % 5, look=look)
    assert len(bank) == MAX_CLUSTERS
    assert [bank.nearest(scene(room)) for room in range(40)] == rooms


def test_new_look_gets_into_a_room_that_is_full_of_old_ones():
    bank = Bank(DEFAULT.bank)
    for look in range(MAX_LOOKS):
        see(bank, look=look, times=40)
    for stray in range(40):
        new = see(bank, look=50)
        see(bank, look=100 + stray)
    assert new.support == 40
    assert new in bank.ranked(scene(0), MAX_LOOKS)


def test_slow_dusk_does_not_erase_the_daylight_model():
    bank = Bank(BankSettings(scene="grey"))
    for dark in np.linspace(0.05, 0.95, 2000):
        bank.add(grey(dark, 1 - dark), {"m": grey(dark, 1 - dark)}, SIZE)
    assert bank.nearest(grey(0.05, 0.95)).models["m"][0] < 0.2
    assert bank.nearest(grey(0.95, 0.05)).models["m"][0] > 0.8


def test_best_look_of_every_room_comes_before_any_second_look():
    bank = Bank(DEFAULT.bank)
    best, second, other = see(bank, times=9), see(bank, look=1, times=5), see(bank, room=1)
    assert bank.standing() == [best, other, second]


def test_profile_depends_only_on_what_is_stored():
    reordered = DEFAULT.model_copy(update={"cues": DEFAULT.cues[::-1], "particles": 5})
    assert Describer(reordered).profile == Describer(WITH_DICTIONARY).profile == DESCRIBER.profile
    assert Describer(THESIS).profile == "grey apart rgb-8x8x8:512"
    assert Describer(preset("thesis-rgb")).profile == ""


def test_packed_entry_is_small_and_nearly_exact():
    entry = Entry(7, *DESCRIBER.describe(*sighting()), 12)
    data = pack(entry)
    back = unpack(data, DESCRIBER.profile, 7)
    assert len(data) < sum(model.nbytes for model in entry.models.values()) / 8
    assert (back.id, back.support, back.size) == (7, 12, pytest.approx(entry.size))
    assert np.sqrt(back.scene * entry.scene).sum() == pytest.approx(1, abs=1e-3)
    for name, model in entry.models.items():
        assert back.models[name].dtype == np.float32
        assert np.corrcoef(back.models[name], model)[0, 1] > 0.995
        assert np.abs(back.models[name]).sum() == pytest.approx(np.abs(model).sum(), rel=1e-4)


@given(st.integers(0, 40), st.binary(min_size=1, max_size=8))
def test_mangled_entry_is_refused_or_still_usable(at, noise):
    raw = bytearray(zlib.decompress(pack(Entry(1, grey(0.5, 0.5), {"m": grey(1)}, SIZE, 1))))
    raw[at : at + len(noise)] = noise
    with contextlib.suppress(ValueError):
        entry = unpack(zlib.compress(raw), "grey clustered m:8", 1)
        assert np.isfinite(entry.models["m"]).all()
        assert Bank(BankSettings(scene="grey"), [entry]).nearest(grey(1)) is entry


def test_entry_of_another_model_size_is_refused():
    with pytest.raises(ValueError, match="wrong length"):
        unpack(pack(Entry(1, grey(1), {"m": grey(1)}, SIZE, 1)), "grey clustered m:9", 1)
