import pytest

from heeler_server.bank.store import BankStore
from heeler_server.vision import load_vision


@pytest.fixture(scope="session", params=["haar", "yunet"])
def vision(request):
    return request.getfixturevalue("sface") if request.param == "yunet" else load_vision("haar")


@pytest.fixture(scope="session")
def sface(shared):
    return load_vision("yunet")


@pytest.fixture
def store(tmp_path):
    with BankStore(tmp_path) as store:
        yield store
