import secrets
import stat

import pytest

from heeler.errors import HeelerError
from heeler_protos.join import Address
from heeler_server.trust import credentials as module
from heeler_server.trust.credentials import Full, NameTaken, Trust, WrongSecret


@pytest.fixture
def trust(tmp_path):
    trust = Trust(tmp_path)
    trust.announce(Address("lab", 1), "https://lab:2")
    return trust


def enrol(trust, name, credential=None):
    credential = credential or secrets.token_hex(32)
    trust.enrol(trust.join().secret, name, credential)
    return credential


def test_secrets_are_made_once_and_readable_by_the_owner_alone(trust, tmp_path):
    join, link = trust.join(), trust.login_link()
    assert (Trust(tmp_path).join(), Trust(tmp_path).login_link()) == (join, link)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_no_secret_does_anothers_job(trust):
    credential = enrol(trust, "a")
    assert trust.is_operator(trust.login_token)
    assert not any(map(trust.is_operator, [credential, trust.join().secret, "", "é\ud800"]))
    assert not any(map(trust.robot_for, [trust.login_token, trust.join().secret, ""]))
    with pytest.raises(WrongSecret):
        trust.enrol(trust.login_token, "b", secrets.token_hex(32))


def test_a_credential_is_not_stored(trust, tmp_path):
    credential = enrol(trust, "a")
    assert trust.robot_for(credential) == "a"
    assert credential not in (tmp_path / "trust.json").read_text()


def test_a_name_belongs_to_the_first_robot_in_any_letter_case(trust):
    credential = enrol(trust, "Rover")
    enrol(trust, "Rover", credential)
    with pytest.raises(NameTaken):
        enrol(trust, " rover")
    assert [robot.name for robot in trust.robots()] == ["Rover"]


def test_revoking_in_another_process_shuts_out_that_robot_alone(trust, tmp_path):
    first, second, join = enrol(trust, "a"), enrol(trust, "b"), trust.join()
    Trust(tmp_path).revoke("A")
    assert (trust.robot_for(first), trust.robot_for(second)) == (None, "b")
    with pytest.raises(WrongSecret):
        trust.enrol(join.secret, "a", secrets.token_hex(32))


def test_rotation_ends_the_old_secret_and_keeps_the_robots(trust, tmp_path):
    credential, join, token = enrol(trust, "a"), trust.join(), trust.login_token
    Trust(tmp_path).rotate(join=False)
    assert not trust.is_operator(token) and trust.join() == join
    Trust(tmp_path).rotate(login=False)
    assert trust.join().secret != join.secret and trust.robot_for(credential) == "a"


def test_enrolment_has_a_limit(trust, monkeypatch):
    monkeypatch.setattr(module, "MAX_ENROLLED", 1)
    enrol(trust, "a")
    with pytest.raises(Full):
        enrol(trust, "b")


def test_a_weak_credential_is_refused(trust):
    with pytest.raises(HeelerError, match="64 hexadecimal"):
        enrol(trust, "a", "1234")


def test_a_damaged_key_is_named_and_not_replaced(trust, tmp_path):
    trust.key_path.write_text("half a key")
    with pytest.raises(HeelerError, match="damaged"):
        Trust(tmp_path)
    assert trust.key_path.read_text() == "half a key"
