import os
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("heeler", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("heeler")
cv2.setNumThreads(1)


@pytest.fixture(scope="session", autouse=True)
def sealed_environment(tmp_path_factory):
    """No test reaches a host of the weights, or the developer's own Heeler data."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.delenv("HEELER_MODELS_URL", raising=False)
        patch.setenv("HEELER_ROBOT_DATA", str(home / "robot"))
        patch.setenv("HEELER_SERVER_DATA", str(home / "server"))
        patch.setenv("HEELER_BASES", str(home / "bases"))
        patch.delenv("HEELER_SERVER", raising=False)
        if SHARED.is_dir():
            patch.setenv("HEELER_MODELS", str(SHARED / "models"))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of footage, weights and captures. Tests that need it may be skipped, but not in CI."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the footage and weights in ../shared")
    return SHARED


@pytest.fixture
def ros(monkeypatch, tmp_path):
    """Starts rclpy robots. The test runs in a network namespace, and in a ROS domain of its own."""
    from support.ros import ros_domain

    with ros_domain(monkeypatch, tmp_path) as start:
        yield start
