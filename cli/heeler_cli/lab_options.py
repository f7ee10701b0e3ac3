"""Options of the commands that run the detector in their own process."""

import click

from heeler_cli.options import DETECTOR_HELP, FILE, DetectorName

detector = click.option("--detector", type=DetectorName(), default="auto", help=DETECTOR_HELP)
dictionary = click.option("--dictionary", type=FILE, help="A trained dictionary; adds the dictionary cue.")
topic = click.option("--topic", metavar="NAME", help="The image topic of a ROS bag that has several.")

LINKS = "lan, wifi, flaky, cut, or settings such as delay=0.5,jitter=0.1,loss=0.05,up=2,down=3,kbit=256"


def use_one_thread() -> None:
    """So that a thread's CPU time is the whole cost, and results do not depend on the count of cores."""
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)
