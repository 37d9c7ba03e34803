"""A real sentiment server, with parsers of its own, that records whatever reaches it."""

import gzip
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Received(NamedTuple):
    method: str
    target: str
    headers: object
    body: bytes


class SentimentApi(ThreadingHTTPServer):
    """`fault` makes it `hang`, `drop` the connection, `truncate` its answer, `relabel`,
    `lose` a result, or `flood` the client."""

    def __init__(self, classifier):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.classifier = classifier
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.fault = None
        self.cut_off = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def classify(self, body):
        inputs = json.loads(body)["inputs"]
        logits = self.classifier.logits([inputs] if isinstance(inputs, str) else inputs)
        chosen = logits.argmin(axis=1) if self.fault == "relabel" else logits.argmax(axis=1)
        chosen = chosen[1:] if self.fault == "lose" else chosen
        return [{"label": self.classifier.labels[index].lower()} for index in chosen]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body, api = self._read_body(), self.server
        api.received.append(Received(self.command, self.requestline.split()[1], self.headers, body))
        self.close_connection = api.fault in ("hang", "drop", "truncate", "flood")
        if api.fault == "hang":
            self.rfile.read(1)
            api.cut_off.set()
        elif api.fault == "flood":
            self._flood()
        elif api.fault != "drop":
            self._answer(body)

    do_GET = do_PUT = do_HEAD = do_OPTIONS = do_POST

    def log_message(self, *args):
        pass

    def _flood(self):
        self.send_response(200)
        self.end_headers()
        try:
            for _ in range(1000):
                self.wfile.write(b" " * 10**6)
        except OSError:
            self.server.cut_off.set()

    def _read_body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _answer(self, body):
        try:
            status, content = 200, json.dumps(self.server.classify(body)).encode()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            status, content = (302, b"moved") if self.path == "/moved" else (418, b"no text")
        self.send_response(status)
        for header in [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("Location", "/predict")]:
            self.send_header(*header)
        self.send_header("Keep-Alive", "timeout=5")
        if "gzip" in self.headers.get("accept-encoding", ""):
            content = gzip.compress(content)
            self.send_header("Content-Encoding", "gzip")
        if "x-chunk-the-answer" in self.headers:
            content = b"%x\r\n%s\r\n0\r\n\r\n" % (len(content), content)
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[:-6] if self.server.fault == "truncate" else content)
