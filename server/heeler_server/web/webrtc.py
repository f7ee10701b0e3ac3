"""One viewer's WebRTC connection, which carries a single video track."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from fractions import Fraction

import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCRtpSender, RTCSessionDescription
from av import VideoFrame

from heeler.types.arrays import Image

RTP_CLOCK_HZ = 90_000


class NoWebrtc(Exception):
    """This viewer cannot have WebRTC, and gets its video over the HTTP port."""


class Track(MediaStreamTrack):
    """Hands images to the encoder one at a time. It holds none, so a slow encoder gets the newest."""

    kind = "video"

    def __init__(self) -> None:
        super().__init__()
        self._wanted = asyncio.Event()
        self._images: asyncio.Queue[Image] = asyncio.Queue(1)

    async def feed(self, next_image: Callable[[], Awaitable[Image]]) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            await self._images.put(await next_image())

    async def recv(self) -> VideoFrame:
        self._wanted.set()
        frame = VideoFrame.from_ndarray(np.asarray(await self._images.get(), np.uint8), format="bgr24")
        frame.pts, frame.time_base = round(time.monotonic() * RTP_CLOCK_HZ), Fraction(1, RTP_CLOCK_HZ)
        return frame


@asynccontextmanager
async def answering(offer_sdp: str, track: Track) -> AsyncIterator[str]:
    """Yields the answer's SDP, and keeps the connection until the block ends."""
    # The offer's candidates are left out, so the server sends to no address and resolves no name that a
    # viewer wrote down. ICE learns the browser's address from the browser's own checks.
    lines = [line for line in offer_sdp.splitlines() if not line.startswith(("a=candidate", "a=end-of-cand"))]
    if [line.split()[0] for line in lines if line.startswith("m=")] != ["m=video"]:
        raise NoWebrtc("The offer must ask for one video track and nothing else.")

    connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    try:
        codecs = RTCRtpSender.getCapabilities("video").codecs
        connection.addTransceiver(track, "sendonly").setCodecPreferences(
            [codec for codec in codecs if codec.mimeType in ("video/VP8", "video/rtx")]
        )
        try:
            await connection.setRemoteDescription(RTCSessionDescription("\r\n".join([*lines, ""]), "offer"))
            await connection.setLocalDescription(await connection.createAnswer())
        except Exception as error:  # aiortc's SDP parser fails in many ways, assertions among them
            raise NoWebrtc("The offer is not a WebRTC session with VP8.") from error
        if "a=candidate" not in connection.localDescription.sdp:
            raise NoWebrtc("The server has no network address for WebRTC.")
        yield connection.localDescription.sdp
    finally:
        await connection.close()
