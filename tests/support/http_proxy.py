"""A proxy on loopback that counts HTTP requests, delays them and spoils them."""

import contextlib
import email.message
import http.client
import http.server
import socket
import ssl
import struct
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from support.programs import run

FAULTS = ("500", "503", "reset", "stall", "cut body", "lost reply")


# The status, the headers and the body.
Answer = tuple[int, list[tuple[str, str]], bytes]


@dataclass
class Request:
    method: str
    path: str
    headers: email.message.Message
    body: bytes

    @property
    def query(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.path.partition("?")[2], keep_blank_values=True))


def xml_error(status: int, code: str, message: str = "Try again", **headers: str) -> Answer:
    return (status, [(name.replace("_", "-"), value) for name, value in headers.items()],
            f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


@dataclass
class Proxy:
    port: int = 0
    delay_seconds: float = 0
    # The rate of each connection, or zero for no limit.
    bytes_per_second: float = 0
    # Gets the method and the path, and gives one of FAULTS, an error's code, or nothing.
    fault: Callable[[str, str], str | None] = lambda method, path: None
    # May change a request, or answer it in the server's place.
    gate: Callable[[Request], Answer | None] = lambda request: None
    requests: list[str] = field(default_factory=list)
    answer_sizes: list[int] = field(default_factory=list)

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    proxy: Proxy
    target_port: int

    def log_message(self, *arguments: object, **options: object) -> None:
        pass

    def handle(self) -> None:
        self.target = http.client.HTTPConnection("127.0.0.1", self.target_port)
        with contextlib.closing(self.target), contextlib.suppress(OSError,
                                                                  http.client.HTTPException):
            super().handle()

    def forward(self, body: bytes) -> Answer:
        request = Request(self.command, self.path, self.headers, body)
        if own := self.proxy.gate(request):
            return own[0], [*own[1], ("Date", self.date_time_string())], own[2]
        self.target.putrequest(self.command, request.path, skip_host=True,
                               skip_accept_encoding=True)
        for name, value in self.headers.items():
            self.target.putheader(name, value)
        self.target.endheaders(body)
        answer = self.target.getresponse()
        return answer.status, answer.getheaders(), answer.read()

    def answer(self, status: int, headers: list[tuple[str, str]], body: bytes,
               is_cut: bool = False) -> None:
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("transfer-encoding", "content-length"):
                self.send_header(name, value)
        length = dict(headers).get("Content-Length", 0) if self.command == "HEAD" else len(body)
        self.send_header("Content-Length", str(length))
        self.hold_to_rate(len(body))
        self.end_headers()
        self.proxy.answer_sizes.append(len(body))
        self.wfile.write(body[:len(body) // 2] if is_cut else body)

    def hold_to_rate(self, length: int) -> None:
        if self.proxy.bytes_per_second:
            time.sleep(length / self.proxy.bytes_per_second)

    def hang_up(self) -> None:
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def relay(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        self.hold_to_rate(length)
        body = self.rfile.read(length)
        if len(body) < length:
            return self.hang_up()
        self.proxy.requests.append(f"{self.command} {self.path}")
        time.sleep(self.proxy.delay_seconds)
        fault = self.proxy.fault(self.command, self.path)
        if fault in (None, "cut body", "lost reply"):
            status, headers, content = self.forward(body)
            if fault != "lost reply":
                self.answer(status, headers, content, is_cut=fault is not None)
            return self.hang_up() if fault else None
        if fault == "stall":
            self.rfile.read(1)  # Until the client gives up.
        if fault in ("stall", "reset"):
            return self.hang_up()
        status, code = {"500": (500, "InternalError"), "503": (503, "SlowDown")}.get(
            str(fault), (400, str(fault)))
        self.answer(*xml_error(status, code))

    do_GET = do_PUT = do_POST = do_DELETE = do_HEAD = relay


def make_certificate(directory: Path) -> Path:
    """For localhost and the names below it. Returns the certificate."""
    directory.mkdir(parents=True, exist_ok=True)
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=localhost", "-days", "2", "-addext",
        "subjectAltName=DNS:localhost,DNS:*.s3.localhost,IP:127.0.0.1",
        "-keyout", directory / "private.key", "-out", directory / "public.crt")
    return directory / "public.crt"


@contextlib.contextmanager
def running(target_port: int, certificate: Path | None = None) -> Iterator[Proxy]:
    """With a certificate, whose private.key is beside it, it speaks TLS to its clients."""
    proxy = Proxy()
    handler = type("Bound", (Handler,), {"proxy": proxy, "target_port": target_port})
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket.listen(64)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_name("private.key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        proxy.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            server.shutdown()


@contextlib.contextmanager
def serving(answer: Callable[[Request], Answer]) -> Iterator[Proxy]:
    """A server that answers every request itself."""
    with running(0) as proxy:
        proxy.gate = answer
        yield proxy
