"""A stand-in, on loopback, for the hosts that publish the weights."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WeightsHost(ThreadingHTTPServer):
    """Serves the files of `folder`, but says nothing while `answering` is clear. `habit` spoils the body."""

    def __init__(self, folder, habit):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.habit, self.asked = folder, habit, []
        self.answering, self.closed = threading.Event(), threading.Event()
        self.answering.set()
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, name = self.server, self.path.rpartition("/")[2]
        host.asked.append(name)
        host.answering.wait(60)
        with suppress(OSError):
            if host.habit == "refusing":
                return self.send_error(403)
            self.send_response(200)
            self.end_headers()
            if host.habit == "trickling":
                while not host.closed.wait(0.02):
                    self.wfile.write(b"x")
            elif host.habit == "overlong":
                self.wfile.write(bytes(20_000_000))
            elif host.habit == "portal":
                self.wfile.write(b"<html>Please log in</html>")
            else:
                self.wfile.write((host.folder / name).read_bytes())
        return None

    def log_message(self, *_):
        pass


@contextmanager
def weights_host(folder=None, habit=None):
    with WeightsHost(folder, habit) as host:
        threading.Thread(target=host.serve_forever, args=[0.01]).start()
        try:
            yield host
        finally:
            host.closed.set()
            host.answering.set()
            host.shutdown()
