"""The `[base]` settings: what a base cannot tell of itself."""

from dataclasses import replace

from pydantic import Field, JsonValue

from heeler.settings import Settings
from heeler_robot.bases.base import BaseLimits
from heeler_robot.ros2.names import NAME


class BaseSettings(Settings):
    """Each size that is set takes the place of the driver's."""

    radius_m: float | None = Field(None, ge=0.05, le=1.5)
    """Half the base's width, with its load. Unless the driver knows it, 0.35."""
    nose_m: float | None = Field(None, ge=0.05, le=2)
    """From the point that the base turns about to its front. Unless the driver knows it, `radius_m`."""
    braking_m_s2: float | None = Field(None, ge=0.1, le=5)
    """How hard the base brakes when it is told to stand. Unless the driver knows it, 0.5."""
    drive: bool = True
    """Set to false to leave the driving to something else, such as Nav2. Heeler then orders no move."""
    cmd_vel_topic: str = Field("cmd_vel", pattern=NAME)
    """ROS 2: where velocities go. Like each topic, it is within the namespace unless it starts with /."""
    odom_topic: str = Field("odom", pattern=NAME)
    """ROS 2: the odometry."""
    scan_topic: str = Field("scan", pattern=NAME)
    """ROS 2: the laser."""
    battery_topic: str = Field("battery_state", pattern=NAME)
    """ROS 2: the battery, if there is one."""
    person_topic: str = Field("heeler/person", pattern=NAME)
    """ROS 2: where the person's pose goes."""
    diagnostics_topic: str = Field("/diagnostics", pattern=NAME)
    """ROS 2: where Heeler's state goes."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for a driver of your own, `--base MODULE:CLASS`."""

    def applied_to(self, limits: BaseLimits) -> BaseLimits:
        radius_m = self.radius_m or limits.radius_m
        return replace(
            limits,
            radius_m=radius_m,
            nose_m=self.nose_m or (radius_m if limits.nose_m == limits.radius_m else limits.nose_m),
            braking_m_s2=self.braking_m_s2 or limits.braking_m_s2,
        )
