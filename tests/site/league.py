"""A running site and its visitors, for the tests and for the benchmark."""

import http.cookiejar
import os
import re
import sqlite3
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import closing

import psutil

PASSWORD = "plenty-of-letters"


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Site:
    """`balance serve` in a process of its own, on a free port of this machine."""

    def __init__(self, folder, game, *flags, **variables):
        self.folder, self.game, self.flags, self.variables, self.port = folder, game, flags, variables, 0
        self.start()

    def start(self):
        words = [
            "serve",
            "--game",
            self.game,
            "--port",
            self.port,
            "--out",
            self.folder / "site",
            *self.flags,
        ]
        with (self.folder / "stderr").open("a") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "balance", *map(str, words)],
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                cwd=self.folder,
                env=os.environ | self.variables,
            )
        first = self.process.stdout.readline()
        assert " is at " in first, (self.folder / "stderr").read_text()
        self.url = first.split()[-1]
        self.port = urllib.parse.urlsplit(self.url).port

    def organiser_password(self):
        return self.process.stdout.readline().split()[-1]

    def workers(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        """Returns the processes that outlive the server."""
        if self.process.poll() is not None:
            return []
        family = self.workers()
        self.process.kill()
        self.process.communicate()
        deadline = time.monotonic() + 15
        while (family := list(filter(_is_alive, family))) and time.monotonic() < deadline:
            time.sleep(0.05)
        return family

    def rows(self, query):
        with closing(sqlite3.connect(self.folder / "site" / "site.db")) as database, database:
            return database.execute(query).fetchall()

    def script(self, text):
        with closing(sqlite3.connect(self.folder / "site" / "site.db")) as database:
            database.executescript(text)

    def wait_for(self, query, seconds=180):
        deadline = time.monotonic() + seconds
        while not (rows := self.rows(query)):
            assert time.monotonic() < deadline, (self.folder / "stderr").read_text()
            time.sleep(0.05)
        return rows

    def wait_until_idle(self, seconds=180):
        waiting = "EXISTS (SELECT 1 FROM site_{} WHERE status IN ('queued', 'running'))"
        self.wait_for(
            f"SELECT 1 WHERE NOT {waiting.format('match')} AND NOT {waiting.format('submission')}", seconds
        )

    def visitor(self, name=None):
        visitor = Visitor(self.url)
        if name:
            assert (
                visitor.post("signup/", username=name, password1=PASSWORD, password2=PASSWORD).path
                == "/entries/"
            )
        return visitor


class Visitor:
    """A client with cookies, for what needs no browser."""

    def __init__(self, url):
        self.url, self.cookies = url, http.cookiejar.CookieJar()
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPCookieProcessor(self.cookies), urllib.request.ProxyHandler({})
        )

    def get(self, path, body=None, headers=None):
        try:
            response = self._opener.open(
                urllib.request.Request(self.url + path.lstrip("/"), body, headers or {})
            )
        except urllib.error.HTTPError as error:
            response = error
        with response:
            self.content, self.status = response.read(), response.status
        self.text, self.path = self.content.decode(errors="replace"), urllib.parse.urlsplit(response.url).path
        return self

    def _token(self):
        return re.search(r'csrfmiddlewaretoken" value="(\w+)', self.get("login/").text)[1]

    def post(self, path, **fields):
        return self.get(
            path, urllib.parse.urlencode({"csrfmiddlewaretoken": self._token(), **fields}).encode()
        )

    def submit(self, name, content):
        head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()
        body = head + (content.encode() if isinstance(content, str) else content) + b"\r\n--cut--\r\n"
        headers = {"Content-Type": "multipart/form-data; boundary=cut", "X-CSRFToken": self._token()}
        return self.get("entries/", body, headers)
