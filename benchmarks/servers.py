"""Servers on the loopback address, which count what they send and can be made to misbehave: web, S3 and the Hub."""

import base64
import hashlib
import json
import logging
import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import unquote

BUCKET = "stores"
TOKEN = "hf_token_of_the_mock"


@dataclass
class Server:
    """`url` is where stores go. Each request takes the next of `faults`: a status to answer with, `cut`, or None.

    The web server also knows `drop` (no answer), `half` (a shorter range, honestly labelled) and `shifted` (a later
    one), and ignores `Range` unless `ranges` is set. It allows `limit` requests in each `window` of seconds, and
    answers the others with 429, as Zenodo does. `redirects` maps paths to other addresses.
    """

    url: str = ""
    ranges: bool = True
    limit: float = math.inf
    window: float = 60
    redirects: dict[str, str] = field(default_factory=dict)
    faults: list[int | str | None] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    sent: int = 0
    refused: int = 0
    _opened: float = -math.inf
    _allowed: int = 0

    def next_fault(self, request: str) -> int | str | None:
        """Record a request, and return what should go wrong with it."""
        self.requests.append(request)
        return self.faults.pop(0) if self.faults else None

    def wait(self) -> int:
        """Count a request against the limit, and return the seconds that it must wait."""
        if time.monotonic() >= self._opened + self.window:
            self._opened, self._allowed = time.monotonic(), 0
        self._allowed += 1
        self.refused += self._allowed > self.limit
        return math.ceil(self._opened + self.window - time.monotonic()) if self._allowed > self.limit else 0


class _Files(BaseHTTPRequestHandler):
    """Serves the files under `root`, without listings."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    root: Path
    state: Any

    def do_GET(self) -> None:
        self.fault = self.state.next_fault(f"{self.path} {self.headers.get('Authorization', '')}".strip())
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = self.fault in ("cut", "drop")
        if isinstance(self.fault, int):
            self.answer(self.fault, b"no")
        elif seconds := self.state.wait():
            self.answer(429, b"", self.pause(seconds))
        elif self.fault != "drop":
            self.route(unquote(self.path.partition("?")[0]))

    do_POST = do_PUT = do_GET

    def pause(self, seconds: int) -> dict[str, str]:
        return {"Retry-After": str(seconds)}

    def route(self, path: str) -> None:
        if path in self.state.redirects:
            return self.answer(302, b"", {"Location": self.state.redirects[path]})
        file = self.root / path.lstrip("/")
        if self.command == "PUT":
            file.write_bytes(self.body)
            return self.answer(200, b"")
        if not file.is_file():
            return self.answer(404, b"no")
        size, asked = file.stat().st_size, re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not (asked and self.state.ranges):
            return self.answer(200, file.read_bytes())
        start, stop = int(asked[1]) + (self.fault == "shifted"), min(int(asked[2] or size) + 1, size)
        if start >= size:
            return self.answer(416, b"")
        stop = (start + stop + 1) // 2 if self.fault == "half" else stop
        with file.open("rb") as opened:
            opened.seek(start)
            self.answer(206, opened.read(stop - start), {"Content-Range": f"bytes {start}-{stop - 1}/{size}"})

    def answer(self, status: int, body: bytes | dict[str, Any], headers: dict[str, str] | None = None) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.state.sent += len(data)
        self.wfile.write(data[: len(data) // 2] if self.fault == "cut" else data)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def web_server(root: Path, state: Server | None = None, handler: type = _Files) -> Iterator[Any]:
    """Serve the files under `root`, and yield the server's state."""
    state = state or Server()
    server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (handler,), {"root": root, "state": state}))
    server.handle_error = lambda *_: None  # type: ignore[method-assign]  # a reader may hang up early
    state.url = f"http://127.0.0.1:{server.server_port}"
    with _running(server):
        yield state


@dataclass
class Repository:
    """A dataset on the mock Hub. `files` maps each name to the hash under which its content lies in storage."""

    private: bool
    files: dict[str, str] = field(default_factory=dict)
    commits: int = 0

    @property
    def sha(self) -> str:
        """The id of the latest commit."""
        return f"{self.commits:040x}"


@dataclass
class Hub(Server):
    """The mock Hub. Files lie under `root`, and `storage` serves them from another port, as the Hub's CDN does."""

    root: Path = field(default_factory=Path)
    storage: Server = field(default_factory=Server)
    repositories: dict[str, Repository] = field(default_factory=dict)

    def keep(self, content: bytes) -> str:
        """Put a file in storage, and return its hash."""
        digest = hashlib.sha256(content).hexdigest()
        (self.root / digest).write_bytes(content)
        return digest

    def link(self, repository: str, name: str, file: Path) -> None:
        """Put a large file in a public repository, without uploading it."""
        self.repositories.setdefault(repository, Repository(False)).files[name] = file.name
        (self.root / file.name).symlink_to(file.absolute())


class _HubCalls(_Files):
    """The calls of the Hub's API that reading a dataset and committing to one make, with uploads by Git LFS."""

    def pause(self, seconds: int) -> dict[str, str]:
        return {"RateLimit": f'"resolvers";r=0;t={seconds - 1}'}

    def route(self, path: str) -> None:
        hub, known = self.state, self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/api/validate-yaml":
            return self.answer(200, {})
        if path == "/api/repos/create" and known:
            asked = json.loads(self.body)
            name = f"{asked['organization']}/{asked['name']}"
            private = asked.get("private") or asked.get("visibility") == "private"
            hub.repositories[name] = Repository(private, {".gitattributes": hub.keep(b"")})
            return self.answer(200, {"url": f"{hub.url}/datasets/{name}"})
        found = re.fullmatch(r"(?:/api)?/datasets/([^/]+/[^/]+?)(?:\.git)?(?:/(\w+)/[^/]+/?(.*))?", path)
        repository = found and hub.repositories.get(found[1])
        if not (found and repository) or (not known and (repository.private or self.command == "POST")):
            return self.answer(404 if known else 401, {"error": "Not found"}, {"X-Error-Code": "RepoNotFound"})
        if found[2] == "resolve" and found[3] in repository.files:
            return self.answer(302, b"", {"Location": f"{hub.storage.url}/{repository.files[found[3]]}?signed=1"})
        if found[2] in (None, "revision"):
            names = [{"rfilename": name} for name in repository.files]
            about = {"id": found[1], "private": repository.private, "sha": repository.sha, "siblings": names}
            return self.answer(200, about)
        calls = {"preupload": self.modes, "info": self.upload_addresses, "commit": self.commit}
        self.answer(*calls[found[2]](repository)) if found[2] in calls else self.answer(404, b"no")

    def modes(self, _: Repository) -> tuple[int, dict[str, Any]]:
        modes = {True: "regular", False: "lfs"}
        files = [
            {"path": each["path"], "uploadMode": modes[each["path"].endswith((".json", ".md"))], "shouldIgnore": False}
            for each in json.loads(self.body)["files"]
        ]
        return 200, {"files": files}

    def upload_addresses(self, _: Repository) -> tuple[int, dict[str, Any]]:
        objects = json.loads(self.body)["objects"]
        for each in objects:
            if not (self.root / each["oid"]).exists():
                each["actions"] = {"upload": {"href": f"{self.state.storage.url}/{each['oid']}"}}
        return 200, {"objects": objects}

    def commit(self, repository: Repository) -> tuple[int, dict[str, Any]]:
        header, *files = [json.loads(line)["value"] for line in self.body.splitlines()]
        if header.get("parentCommit", repository.sha) != repository.sha:
            return 412, {"error": "The branch has moved."}
        for each in files:
            repository.files[each["path"]] = each.get("oid") or self.state.keep(base64.b64decode(each["content"]))
        repository.commits += 1
        return 200, {"commitUrl": f"{self.state.url}/datasets/a/b/commit/{repository.sha}", "commitOid": repository.sha}


@contextmanager
def hub_server(root: Path) -> Iterator[Hub]:
    """Run a mock of the Hub, and point this process at it and at no other host. It knows one token, `TOKEN`.

    Like the Hub for anonymous users, it allows 3,000 requests in five minutes.
    """
    from huggingface_hub import constants

    root.mkdir(parents=True, exist_ok=True)
    with (
        web_server(root) as storage,
        web_server(root, Hub(limit=3000, window=300, root=root, storage=storage), _HubCalls) as hub,
        mock.patch.multiple(
            constants,
            ENDPOINT=hub.url,
            HF_TOKEN_PATH=str(root / "no-token"),
            HF_HUB_OFFLINE=False,
            HF_HUB_DISABLE_PROGRESS_BARS=True,
            HF_HUB_DISABLE_XET=True,
            HF_HUB_DISABLE_TELEMETRY=True,
        ),
    ):
        settings = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
        settings |= {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
        with mock.patch.dict(os.environ, settings, clear=True):
            yield hub


@contextmanager
def s3_server() -> Iterator[Server]:
    """Run moto's S3 with one empty bucket, and point this process's AWS settings at it and at nothing else."""
    import requests
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    state, moto = Server(f"s3://{BUCKET}"), create_backend_app("s3")

    def application(environment: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        fault = state.next_fault(f"{environment['REQUEST_METHOD']} {environment['PATH_INFO']}")
        if isinstance(fault, int):
            respond(f"{fault} Fault", [("Content-Length", "0")])
            return []
        body = b"".join(moto(environment, respond))
        state.sent += len(body)
        return [body[: len(body) // 2] if fault == "cut" else body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    endpoint = f"http://127.0.0.1:{server.server_port}"
    settings = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "FSSPEC_"))} | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    with _running(server), mock.patch.dict(os.environ, settings, clear=True):
        requests.put(f"{endpoint}/{BUCKET}", timeout=60).raise_for_status()
        yield state


@contextmanager
def _running(server: Any) -> Iterator[None]:
    thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
