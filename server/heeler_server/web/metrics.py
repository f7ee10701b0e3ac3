"""The fleet as Prometheus metrics, read afresh at each scrape."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from heeler.types.estimate import State
from heeler.types.messages import BaseStatus, Status
from heeler_server.fleet.fleet import Fleet
from heeler_server.fleet.views import RobotView
from heeler_server.web.viewers import Seats

Reading = Callable[[RobotView], float | None]


def _of_status(read: Callable[[Status], float | None]) -> Reading:
    """A robot that is silent has no such reading, where a last one would look current."""
    return lambda robot: read(robot.status) if robot.status and robot.status_is_current else None


def _of_base(read: Callable[[BaseStatus], float | None]) -> Reading:
    return _of_status(lambda status: read(status.base) if status.base else None)


GAUGES: dict[str, tuple[str, Reading]] = {
    "connected": ("1 while the robot's link is up.", lambda robot: robot.connected),
    "last_seen_seconds": ("Time since the robot's last message.", lambda robot: robot.last_seen_s),
    "round_trip_seconds": (
        "From frame to answer, as the robot measured it.",
        lambda robot: robot.link.round_trip_s if robot.connected else None,
    ),
    "tracking": ("1 while the target is seen.", _of_status(lambda now: now.estimate.state is State.TRACKING)),
    "may_approach": ("1 while the lock lets the base advance.", _of_status(lambda now: now.trusted)),
    "confidence": ("The tracker's confidence, from 0 to 1.", _of_status(lambda now: now.estimate.confidence)),
    "stopped": ("1 while a stop is latched.", _of_base(lambda base: base.latched is not None)),
    "speed_meters_per_second": ("The base's forward speed.", _of_base(lambda base: base.speed_m_s)),
    "battery_volts": ("The base's battery.", _of_base(lambda base: base.battery_v)),
}
COUNTERS: dict[str, tuple[str, Reading]] = {
    "answers": ("Frames answered.", lambda robot: robot.link.answers),
    "connections": ("Streams opened.", lambda robot: robot.link.connections),
}


class FleetCollector(Collector):
    """Gives Prometheus's client the server's and the robots' figures."""

    def __init__(self, fleet: Fleet, seats: Mapping[str, Seats]) -> None:
        self._fleet = fleet
        self._seats = seats

    def collect(self) -> Iterator[Metric]:
        yield from self._server()
        robots = self._fleet.robots()
        for family, readings in ((GaugeMetricFamily, GAUGES), (CounterMetricFamily, COUNTERS)):
            for name, (meaning, read) in readings.items():
                metric = family(f"heeler_robot_{name}", meaning, labels=["robot"])
                for robot in robots:
                    if (value := read(robot)) is not None:
                        metric.add_metric([robot.name], value)
                yield metric
        drops = CounterMetricFamily("heeler_robot_drops", "Frames not answered.", labels=["robot", "reason"])
        for robot in robots:
            for reason, count in robot.link.drops.items():
                drops.add_metric([robot.name, reason], count)
        yield drops

    def _server(self) -> Iterator[Metric]:
        server = self._fleet.server()
        yield GaugeMetricFamily("heeler_busy_ratio", "The share of the workers' time in use.", server.busy)
        yield GaugeMetricFamily("heeler_robots_connected", "Robots whose link is up.", server.connected)
        fallback = GaugeMetricFamily(
            "heeler_detector_fallback", "1 while the server runs on a fallback.", labels=["detector"]
        )
        fallback.add_metric([server.detector], server.fallback is not None)
        yield fallback
        viewers = GaugeMetricFamily("heeler_viewers", "Open viewer connections.", labels=["kind"])
        for kind, seats in self._seats.items():
            viewers.add_metric([kind], seats.taken)
        yield viewers
