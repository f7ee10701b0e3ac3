"""A network camera on loopback: H.264 over RTSP, or MJPEG over HTTP, behind a password."""

import base64
import itertools
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import cv2

from support.footage import shade

PASSWORD = "hunter2"
SDP = b"v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
PARTS = {
    "usual": b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: SIZE\r\n\r\nJPEG\r\n",
    "late boundary": b"Content-Type: image/jpeg\r\nContent-Length: SIZE\r\n\r\nJPEG\r\n--frame\r\n",
    "late boundary, no length": b"Content-Type: image/jpeg\r\n\r\nJPEG\r\n--frame\r\n",
    "no type": b"--frame\r\nContent-Length: SIZE\r\n\r\nJPEG\r\n",
    "no headers": b"JPEG",
    "no picture": b"--frame\r\nContent-Type: text/plain\r\n\r\n" + b"busy " * 200,
}
WHOLE_REPLIES = {
    "snapshot": lambda jpeg: ("image/jpeg", jpeg),
    "web page": lambda _: ("text/html", b"<html><img src='/stream'></html>"),
}


def jpeg_of(image):
    return cv2.imencode(".jpg", image)[1].tobytes()


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        self.began_s = time.monotonic()
        with suppress(OSError):
            while request := b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode():
                self.answer(request)

    def answer(self, request):
        method = request.split()[0]
        sequence = re.search(r"CSeq: \d+\r\n", request)
        reply = f"RTSP/1.0 %s\r\n{sequence[0]}Session: 1\r\n" if sequence else "HTTP/1.0 %s\r\n"
        if base64.b64encode(f"admin:{PASSWORD}".encode()).decode() not in request:
            self.say(reply % "401 Unauthorized" + 'WWW-Authenticate: Basic realm="camera"\r\n')
        elif method == "GET" and self.server.habit in WHOLE_REPLIES:
            self.server.number += 1
            kind, body = WHOLE_REPLIES[self.server.habit](jpeg_of(shade(self.server.number)))
            self.say(reply % "200 OK" + f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n", body)
            raise ConnectionAbortedError
        elif method == "GET":
            self.say(reply % "200 OK" + "Content-Type: multipart/x-mixed-replace; boundary=frame\r\n")
            self.stream(self.send_jpeg)
        elif method == "DESCRIBE":
            self.say(reply % "200 OK" + f"Content-Length: {len(SDP)}\r\n", SDP)
        elif method == "SETUP":
            self.say(reply % "200 OK" + "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n")
        else:
            self.say(reply % "200 OK")
            if method == "PLAY":
                self.encoder, self.sequence = av.CodecContext.create("libx264", "w"), itertools.count()
                self.encoder.width, self.encoder.height, self.encoder.pix_fmt = 64, 48, "yuv420p"
                self.encoder.time_base = Fraction(1, 50)
                self.encoder.options = {"tune": "zerolatency", "preset": "ultrafast"}
                self.stream(self.send_rtp)

    def say(self, head, body=b""):
        self.wfile.write(head.encode() + b"\r\n" + body)

    def stream(self, send):
        camera = self.server
        camera.connections += 1
        for count in itertools.count():
            if camera.closing.wait(camera.period_s) or camera.mode == "hang up":
                raise ConnectionAbortedError
            if camera.mode != "silent":
                camera.number += camera.mode == "film"
                send(shade(camera.number), count)

    def send_jpeg(self, image, _):
        jpeg = jpeg_of(image)
        self.wfile.write(PARTS[self.server.habit].replace(b"SIZE", b"%d" % len(jpeg)).replace(b"JPEG", jpeg))

    def send_rtp(self, image, count):
        picture = av.VideoFrame.from_ndarray(image, format="bgr24")
        picture.pts = count
        units = re.split(b"\0?\0\0\1", b"".join(map(bytes, self.encoder.encode(picture))))[1:]
        ticks = round((time.monotonic() - self.began_s) * 90_000)
        for unit in units:
            marker = 0x80 * (unit is units[-1])
            packet = struct.pack(">BBHII", 0x80, 96 | marker, next(self.sequence), ticks, 1) + unit
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)


@contextmanager
def ip_camera(scheme, habit="usual", period_s=0.02):
    """Set `.mode` to "film", "repeat", "silent" or "hang up"."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as camera:
        camera.daemon_threads = True
        camera.mode, camera.number, camera.connections, camera.closing = "film", 0, 0, threading.Event()
        camera.habit, camera.period_s = habit, period_s
        camera.address = f"{scheme}://admin:{PASSWORD}@127.0.0.1:{camera.server_address[1]}/live"
        threading.Thread(target=camera.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield camera
        finally:
            camera.closing.set()
            camera.shutdown()
