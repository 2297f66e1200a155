"""A download server with faults, the files that it serves, and a reporter that listens."""

import hashlib
import io
import random
import tempfile
import threading
import zipfile
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from etazh.messages import ENGLISH
from etazh.reporting import Reporter
from tests.drawing import Drawing

TULA = "/regions/central_federal_district/tula_oblast"
PIECE = 30_000


@cache
def extract(seed=1, towns=("Тула",), **where):
    """A map with a house in the first town, and some 200 kB of noise."""
    drawing, noise = Drawing(**where), random.Random(seed)
    for number, town in enumerate(towns):
        drawing.place(town, number * 50_000, 0, "city")
    drawing.house(0, 0, "улица Мира", "4")
    for _ in range(400):
        drawing.node(500, 500, note=noise.randbytes(450).hex())
    with tempfile.TemporaryDirectory() as folder:
        return drawing.save(Path(folder, "map.osm.pbf")).read_bytes()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return content.getvalue()


class Mirror(ThreadingHTTPServer):
    """Each download takes the next of `faults`. A path in `refusals` gets that status, or "silence", to any request."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.files, self.redirects, self.faults, self.downloads = {}, {}, [], []
        self.refusals, self.requests = {}, []
        self.closing = threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, path, content, checksum_path=None):
        self.files[path] = content
        self.files[checksum_path or path.replace("-latest", "") + ".md5"] = (
            f"{hashlib.md5(content).hexdigest()}  map.osm.pbf\n".encode()
        )

    def close(self):
        if not self.closing.is_set():
            self.closing.set()
            self.shutdown()
            self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, headers=(), body=b""):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def do_GET(self):
        mirror = self.server
        mirror.requests.append(self.path)
        if refusal := mirror.refusals.get(self.path):
            return mirror.closing.wait(30) if refusal == "silence" else self.reply(refusal)
        if self.path in mirror.redirects:
            return self.reply(302, {"Location": mirror.redirects[self.path]})
        if (content := mirror.files.get(self.path)) is None:
            return self.reply(404)
        first, _, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        start, fault, etag = int(first), None, f'"{hashlib.sha1(content).hexdigest()}"'
        if not self.path.endswith(".md5") and not last:
            fault = mirror.faults.pop(0) if mirror.faults else None
            mirror.downloads.append((self.path, start))
        if fault == "busy":
            return self.reply(503)
        ranged = "Range" in self.headers and fault != "no ranges" and self.headers.get("If-Range", etag) == etag
        body = content[start : int(last) + 1 if last else None] if ranged else content
        headers = {"Content-Length": len(body), "ETag": etag, "Last-Modified": "Wed, 01 May 2024 12:00:00 GMT"}
        if ranged:
            headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{len(content)}"
        spoilt = {"cut": body[:PIECE], "stall": body[:PIECE], "silent": b"", "corrupt": body[:-4] + b"oops"}
        if fault == "trickle":
            self.reply(200, headers)
            with suppress(ConnectionError):
                for at in range(len(body)):
                    self.wfile.write(body[at : at + 1])
                    if mirror.closing.wait(0.05):
                        break
            return None
        self.reply(206 if ranged else 200, headers, spoilt.get(fault, body))
        if fault in ("stall", "silent"):
            mirror.closing.wait(30)
        return None


class Listener(Reporter):
    def __init__(self, answer=False):
        self.text, self.questions, self.progress, self.answer = "", [], [], answer
        self.warnings = []

    def say(self, text):
        self.text += ENGLISH.word(text) + "\n"

    def warn(self, text):
        self.warnings.append(ENGLISH.word(text))
        self.say(text)

    def confirm(self, question):
        self.questions.append(ENGLISH.word(question))
        return self.answer

    @contextmanager
    def task(self, title, total=None):
        steps = []
        yield steps.append
        self.progress.append((sum(steps), total))
