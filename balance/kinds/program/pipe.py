"""One running program, and the messages to and from it. Any fault in a message ends the program."""

import atexit
import contextlib
import gc
import json
import re
import secrets
import subprocess
import threading
import time
from collections.abc import Callable
from typing import IO, Any, NoReturn

import psutil

from balance.errors import Failure, shorten
from balance.game.protocol import LOADING_SECONDS
from balance.isolation import child, family
from balance.kinds.program import launch
from balance.kinds.program.spec import Source
from balance.workspace import current

MAX_LINE = 16_000_000  # bytes
STARTING_SECONDS, CLOSING_SECONDS = 30.0, 1.0
_KEY = "reply_to"
_MARK, _START = b'"%s"' % _KEY.encode(), b'{"%s"' % _KEY.encode()
_TAIL, _SHOWN = 4000, 500  # bytes of its output that are kept, and characters that are shown
_WATCH_SECONDS = 0.1
_HINTS = {
    "EACCES|permission denied|access to the path": ". balance stops writes outside the game's copy",
    "ENOENT|no such file|not find|not found": ". If you have that file, add it to `files` in the spec",
}
_decode = json.JSONDecoder().raw_decode
_running: set["Program"] = set()


class BadLine(ValueError):
    """A program wrote an invalid line. The message completes a sentence that begins "The reply"."""


def read_reply(readline: Callable[[int], bytes], number: int, printed: Callable[[bytes], None]) -> Any:
    """Return the reply to request `number`, or None if the output ends. Other lines go to `printed`."""
    while line := readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise BadLine(f"has a line of over {MAX_LINE:,} bytes, the limit")
        if _MARK in line:
            start = max(line.find(_START), 0)  # the game may have printed something with no line break
            try:
                reply = _decode(line[start:].lstrip().decode())[0]
            except (ValueError, RecursionError) as error:
                if line[start:].lstrip().startswith(b"{"):
                    text = shorten(line[start : start + 200].decode(errors="replace"), 80)
                    raise BadLine(f"is not valid JSON ({shorten(error, 60)}): {text}") from None
                reply = None
            if type(reply) is dict and _KEY in reply:
                if (answered := reply.pop(_KEY)) != number:
                    raise BadLine(
                        f"has {_KEY} {shorten(answered, 20)}, not {number}: answer each request once"
                    )
                return reply
        printed(line)
    return None


def is_any_running() -> bool:
    """Return whether this process has a program running, busy or idle."""
    return bool(_running)


class Program:
    """A running program that answers requests. Making one starts its process."""

    def __init__(self, source: Source) -> None:
        mark = f"BALANCE_PROGRAM_{secrets.token_hex(8).upper()}"
        self.source, self._process = source, launch.start(source, {mark: "1"})
        self._family = family.Family(self._process.pid, mark, psutil.Process().create_time())
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input, self._readline = self._process.stdin, self._process.stdout.readline
        self.asked = self._answered = 0
        self.resets = 0  # how often the workspace's copy had been reset when the program started
        self.is_running, self._hung_after, self._stderr, self._printed = True, 0.0, b"", b""
        self._request, self._went = b"", False
        self.where: Callable[[], str] = str  # gives the seed and step, for messages
        self._listener = threading.Thread(target=self._keep_stderr, args=(self._process.stderr,), daemon=True)
        self._listener.start()
        threading.Thread(target=self._watch, daemon=True).start()
        _running.add(self)

    def ask(self, members: bytes) -> dict[str, Any]:
        """Send a request, given as the JSON between its braces, and return the reply."""
        self.asked = number = self.asked + 1
        self._request = members
        try:
            self._input.write(b'{"id":%d,%b}\n' % (number, members))
            self._input.flush()
        except (OSError, ValueError):
            self._fail_as_ended()
        try:
            reply = read_reply(self._readline, number, self._keep_printed)
        except BadLine as flaw:
            self.fail(str(flaw))
        if reply is None:
            self._fail_as_ended()
        self._answered = number
        if "error" in reply:
            self.fail(f"is an error: {shorten(reply['error'], 300)}")
        return reply

    def fail(self, flaw: str, cause: str = "error") -> NoReturn:
        """End the program, and raise a Failure that says what is wrong with its last reply."""
        self.close(0)
        stream, tail = ("stderr", self._stderr) if self._stderr.strip() else ("output", self._printed)
        text = current.in_users_terms(tail.decode(errors="replace"))
        ending = " ".join(text.split())[-_SHOWN:].rstrip(".")
        ending = "".join(filter(str.isprintable, ending))
        request = shorten(self._request[:400].decode(errors="replace"), 100)
        said = f". Its {stream} ends: {ending}" if ending else ""
        said += next((hint for pattern, hint in _HINTS.items() if re.search(pattern, text + flaw, re.I)), "")
        raise Failure(f"the reply to {{{request}}}{self.where()} {flaw.rstrip('.')}{said}", cause)

    def _fail_as_ended(self) -> NoReturn:
        if self._hung_after:
            hint = "" if self._answered else f'. A reply is one line with "{_KEY}", and must be flushed'
            self.fail(f"did not come within {self._hung_after:g} s{hint}", "hung")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_SECONDS)
        code = self._process.returncode
        how = "closed its output" if code is None else f"ended with exit code {code}"
        self.fail(f"never came: the program {how}")

    def close(self, seconds: float = CLOSING_SECONDS) -> bool:
        """Ask the program to end, and after `seconds` kill it and its children. True if it ended itself."""
        if self.is_running:
            self.is_running = False
            _running.discard(self)
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                if seconds:
                    self._input.write(b'{"id":%d,"op":"close"}\n' % (self.asked + 1))
                    self._input.close()
                    self._process.wait(seconds)
            self._went = self._process.poll() is not None
            self._family.kill([])
            self._process.wait()
            self._listener.join(CLOSING_SECONDS)
            for stream in (self._process.stdin, self._process.stdout):
                with contextlib.suppress(OSError):
                    stream.close()  # type: ignore[union-attr]
        return self._went

    def _keep_printed(self, line: bytes) -> None:
        self._printed = (self._printed + line[-_TAIL:])[-_TAIL:]

    def _keep_stderr(self, stream: IO[bytes]) -> None:
        with stream:
            while piece := stream.read1(65_536):  # type: ignore[attr-defined]
                self._stderr = (self._stderr + piece)[-_TAIL:]

    def _watch(self) -> None:
        """Kill the program if a reply is overdue, which is a portable way to end the blocked read."""
        number, waited = 0, 0.0
        while self.is_running:
            time.sleep(_WATCH_SECONDS)
            waited = waited + _WATCH_SECONDS if number == self.asked > self._answered else 0.0
            number, limit = self.asked, self._limit()
            if waited and self.is_running:
                child.heartbeat.count += 1  # so that it is this watch that reports a hang, with the stderr
                has_ended = self._process.poll() is not None  # and something that it started holds the pipe
                if has_ended or waited > limit:
                    self._hung_after = 0.0 if has_ended else limit
                    self._family.kill([])
                    return

    def _limit(self) -> float:
        is_loading = child.allowed() in (LOADING_SECONDS, child.STARTING_SECONDS)  # or else it has --timeout
        limit = self.source.spec.timeout if is_loading else child.allowed()
        return limit if self._answered else max(limit, STARTING_SECONDS)


@atexit.register
def _close_all() -> None:
    if _running:  # the parent is then waiting for this process to end
        gc.freeze()  # or Python would search all the libraries for garbage on its way out
    for program in list(_running):
        program.close()
