"""Headless Chromium, driven over the pipe of its DevTools protocol."""

import base64
import contextlib
import json
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.programs import IS_ROOT

# No host has an address, so neither a page nor Chromium's own services can reach a network.
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--hide-scrollbars",
         "--log-level=3",
         *(["--no-sandbox"] if IS_ROOT else [])]
NO_BUS = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}


class Browser:
    """One tab."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None and process.stdout is not None
        self.commands, self.answers = process.stdin, process.stdout
        self.unread = b""
        self.count = 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            is_ready = select.select([self.answers], [], [], 120)[0]
            if not (chunk := is_ready and os.read(self.answers.fileno(), 2**20)):
                raise RuntimeError("Chromium does not answer")
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message: dict[str, Any] = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: object) -> Any:
        self.count += 1
        command = {"id": self.count, "method": method, "params": parameters, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        self.commands.flush()
        while (message := self.receive()).get("id") != self.count:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def seen(self, *methods: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] in methods]

    def resize(self, width: int, height: int = 900) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def open(self, path: Path) -> list[str]:
        """Returns each message in the console, and each request other than for the page."""
        self.events.clear()
        url = path.absolute().as_uri()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.evaluate("new Promise(requestAnimationFrame)")
        requests = [each["request"]["url"] for each in self.seen("Network.requestWillBeSent")]
        messages = self.seen("Log.entryAdded", "Runtime.consoleAPICalled",
                             "Runtime.exceptionThrown")
        requests.remove(url)
        return [*map(json.dumps, messages), *requests]

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"]["description"])
        return answer["result"].get("value")

    def each(self, selector: str, expression: str = "it.textContent") -> list[Any]:
        """The value of an expression for each element, which it knows as `it`."""
        return list(self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})"))

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextlib.contextmanager
def running() -> Iterator[Browser]:
    # Chromium takes commands from descriptor 3, and answers on 4.
    with (tempfile.TemporaryDirectory(prefix="barge-browser-", ignore_cleanup_errors=True) as home,
          subprocess.Popen(["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", *FLAGS,
                            f"--user-data-dir={home}"], env={"PATH": os.environ["PATH"],
                                                             "HOME": home, **NO_BUS},
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process):
        try:
            yield Browser(process)
        finally:
            process.terminate()
