"""One viewer's video of one robot: JPEGs on request, or WebRTC. docs/http-api.md has the messages."""

import asyncio
import itertools
import json
import time
from typing import Literal

from pydantic import BaseModel, ValidationError

from heeler.types.arrays import Image
from heeler_server.fleet.fleet import Fleet, UnknownRobot
from heeler_server.fleet.views import Picture
from heeler_server.web.schema import Overlay
from heeler_server.web.stamp import STAMPS, stamped
from heeler_server.web.viewers import Dismissed, Seats, Viewer
from heeler_server.web.webrtc import NoWebrtc, Track, answering


class _VideoRequest(BaseModel):
    type: Literal["next", "offer", "no-webrtc"]
    sdp: str = ""


class Video:
    """`listen`, `send_jpegs` and `send_webrtc` run side by side for as long as the viewer stays."""

    def __init__(self, viewer: Viewer, fleet: Fleet, robot: str, encoders: Seats, total_hz: float) -> None:
        self._viewer = viewer
        self._fleet = fleet
        self._robot = robot
        self._encoders = encoders
        self._total_hz = total_hz
        self._asked = asyncio.Semaphore(0)
        self._offer: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._webrtc_ended = asyncio.Event()
        self._stamps = itertools.cycle(range(STAMPS))
        self._encoded: Picture | None = None
        self._encoded_at_s = 0.0

    async def listen(self) -> None:
        while True:
            try:
                request = _VideoRequest.model_validate_json(await self._viewer.receive())
            except ValidationError:
                raise Dismissed("A message is JSON with a type of next, offer or no-webrtc.") from None
            if request.type == "next":
                self._asked.release()
            elif request.type == "no-webrtc":
                self._webrtc_ended.set()
            elif self._offer.done():
                raise Dismissed("A socket takes one WebRTC offer.")
            else:
                self._offer.set_result(request.sdp)

    async def send_jpegs(self) -> None:
        picture = None
        while True:
            await self._asked.acquire()
            picture, overlay = await self._next(picture)
            await self._viewer.send(_message("jpeg", overlay=overlay.model_dump()), picture.offer.jpeg)

    async def send_webrtc(self) -> None:
        offer, track = await self._offer, Track()
        try:
            if self._encoders.full:
                raise NoWebrtc(f"{self._encoders.limit} viewers are on WebRTC already.")
            with self._encoders:
                async with answering(offer, track) as answer:
                    await self._viewer.send(_message("answer", sdp=answer))
                    async with asyncio.TaskGroup() as group:
                        feeding = group.create_task(track.feed(self._next_image))
                        await self._webrtc_ended.wait()
                        feeding.cancel()
        except NoWebrtc as error:
            await self._viewer.send(_message("no-webrtc", reason=str(error)))

    async def _next_image(self) -> Image:
        await asyncio.sleep(self._encoded_at_s + self._encoders.taken / self._total_hz - time.monotonic())
        self._encoded, overlay = await self._next(self._encoded)
        self._encoded_at_s, stamp = time.monotonic(), next(self._stamps)
        image, size = await asyncio.to_thread(stamped, self._encoded.offer.jpeg, stamp)
        await self._viewer.send(
            _message("stamp", stamp=stamp, picture_size=size, overlay=overlay.model_dump())
        )
        return image

    async def _next(self, after: Picture | None) -> tuple[Picture, Overlay]:
        try:
            picture = await self._fleet.next_picture(self._robot, after)
        except UnknownRobot:
            raise Dismissed("No robot is enrolled under that name.") from None
        return picture, Overlay.of(picture, self._fleet.robot(self._robot).picture_age_s or 0)


def _message(kind: str, **fields: object) -> str:
    return json.dumps({"type": kind, **fields})
