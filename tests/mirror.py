"""A mirror of the library's sources, on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Mirror(ThreadingHTTPServer):
    """`faults` has "missing", "changed", "cut" or "long" for the name of a file."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.faults, self.asked = {}, []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.server.folder / self.path.lstrip("/")
        fault = self.server.faults.get(path.name)
        self.server.asked.append(self.path)
        if fault == "missing" or not path.is_file():
            self.send_error(404)
            return
        data = path.read_bytes() + {"changed": b" ", "long": bytes(2_000_000)}.get(fault, b"")
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if fault == "cut" else data)

    def log_message(self, *arguments):
        pass


@contextmanager
def mirror_of(folder):
    with Mirror(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
