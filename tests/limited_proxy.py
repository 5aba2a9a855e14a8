"""A reverse proxy on loopback that refuses some requests, as nginx does those over 1 MB."""

import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from warmstart_schemas.limits import MEGABYTE


@contextmanager
def limited_proxy(port, limit=MEGABYTE, manner="reads"):
    """Yields its `url`, how many requests it `refused`, and its `limit` and `judge`, which may be changed.

    It `reads` a large body before it answers 413, `answers` at once and hangs up, or only `hangs up`.
    `judge` gives the status with which to refuse a body, or None.
    """
    proxy = SimpleNamespace(limit=limit, refused=0, judge=lambda body: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            size = int(self.headers["Content-Length"])
            body = self.rfile.read(size) if size <= proxy.limit or manner == "reads" else b""
            if status := 413 if size > proxy.limit else proxy.judge(body):
                proxy.refused += 1
                if manner != "hangs up":
                    self.answer(status, "text/html", b"<h1>Refused</h1>")
                return
            upstream = HTTPConnection("127.0.0.1", port)
            try:
                upstream.request("POST", self.path, body, dict(self.headers))
                answer = upstream.getresponse()
                reply = answer.status, answer.getheader("Content-Type"), answer.read()
            except OSError:
                reply = 502, "text/html", b"<h1>Bad gateway</h1>"
            upstream.close()
            self.answer(*reply)

        def answer(self, status, kind, body):
            self.send_response_only(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client whose deadline ran out has gone
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        proxy.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield proxy
        finally:
            server.shutdown()
