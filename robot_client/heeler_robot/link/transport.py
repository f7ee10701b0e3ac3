"""What carries messages to and from the server: gRPC live, an emulation offline."""

from typing import Protocol

from heeler.types.messages import Command, Feedback, Offer, Receipt, Status


class Transport(Protocol):
    """No method blocks."""

    def connection(self, now_s: float) -> int | None:
        """A number that changes each time the link comes back, or `None` while it is down."""

    def send(self, offer: Offer, now_s: float) -> None: ...

    def receive(self, now_s: float) -> list[Feedback | Command]:
        """What has arrived since the last call."""

    def report(self, news: Status | Receipt) -> None:
        """Called for every frame and command, link or no link."""
