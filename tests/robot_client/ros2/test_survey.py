import os

import pytest

from heeler.errors import HeelerError


def test_the_survey_lists_what_heeler_could_use(ros):
    from heeler_robot.ros2.survey import survey

    ros(namespace="tb4", stamped=True)
    found = survey()
    assert (
        "/tb4/cmd_vel (TwistStamped)" in found and "/tb4/scan (LaserScan)" in found and "rosout" not in found
    )


def test_a_wrong_domain_is_named_with_the_right_one(ros, monkeypatch):
    from heeler_robot.ros2 import survey

    monkeypatch.setattr(survey, "DISCOVERY_S", 0.5)
    ours = os.environ["ROS_DOMAIN_ID"]
    monkeypatch.setenv("ROS_DOMAIN_ID", "99")
    ros()
    monkeypatch.setenv("ROS_DOMAIN_ID", ours)
    with pytest.raises(HeelerError, match=rf"No node is in ROS domain {ours}, but .* 99\. Set ROS_DOMAIN_ID"):
        survey.survey()
