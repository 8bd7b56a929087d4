"""Starting a site: its folder, its database, its worker, and Waitress to serve its pages."""

import importlib.util
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import filelock

from balance import files, kinds, progress
from balance.builtin.definition import Definition
from balance.errors import InputError
from balance.isolation import child, sandbox
from balance.site import uploads
from balance.site.options import SECRET_FILE, VARIABLE, About, Options
from balance.studies.tournament.matches import require_games, require_versus

ORGANISER = "organiser"
_NEEDS = ("django", "waitress", "dj_database_url")
_THREADS, _RESTART_SECONDS = 8, 2.0


def serve(options: Options, new_password: str | None) -> None:
    """Serve the site until interrupted. If `new_password` names an account, only reset its password."""
    if not all(map(importlib.util.find_spec, _NEEDS)):
        raise InputError('The site needs Django. Install it: pip install "game-balance[site]"')
    require_games(options.episodes)
    options = options.model_copy(update={"about": _about(options.game)})
    _configure(options)
    listener = progress.listener()
    if new_password is not None:
        _open_database(options)
        print(f"The password of {new_password} is now {_new_password(new_password)}")
        return
    with _only_server(options):
        _open_database(options)
        server = _listening(options)
        from django.contrib.auth.models import User

        organiser = User.objects.get_or_create(username=ORGANISER, defaults={"is_staff": True})[0]
        lines = [f"{options.about.title} is at {options.url or _address(options, server)}"]
        if organiser.last_login is None:
            lines.append(f"Sign in as {ORGANISER}, with the password {_new_password(ORGANISER)}")
        if reason := options.about.no_sandbox:
            listener.warn(f"There is no sandbox, since {reason}. Only trained agents can be entered.")
        with _worker():
            listener.say(f"Its data is in {options.home}. Ctrl-C stops it.")
            print("\n".join(lines), flush=True)
            with closing(server):
                server.run()


@child.closing()
def _about(reference: str) -> About:
    require_versus(game := kinds.load(reference))
    facts = {"name": game.name, "title": game.title, "summary": game.summary, "spaces": str(game.spaces)}
    count = game.spaces.action[0].counts[0] if game.spaces.is_one_choice else 0
    return About(
        **facts,
        observation_help=list(game.observation_help) if isinstance(game, Definition) else [],
        actions=list(game.actions.names or map(str, range(count))),
        no_sandbox=sandbox.missing(),
    )


def _configure(options: Options) -> None:
    import django
    from django.conf import settings

    if settings.configured:
        raise InputError("Django is already set up in this process. Run each site in a process of its own.")
    is_new = not options.home.exists()
    files.require_writable(secret := options.home / SECRET_FILE)
    if is_new:
        options.home.chmod(0o700)
    if not secret.exists():
        files.write(secret, secrets.token_urlsafe(50))
        secret.chmod(0o600)
    os.environ[VARIABLE] = options.model_dump_json()
    os.environ["DJANGO_SETTINGS_MODULE"] = "balance.site.settings"
    django.setup()


@contextmanager
def _only_server(options: Options) -> Iterator[None]:
    try:
        lock = filelock.FileLock(options.home / "server.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"A site is already running from {options.home}. Stop it, or choose another --out."
        ) from None
    with lock:
        yield


def _open_database(options: Options) -> None:
    from django.core.management import call_command
    from django.db import DatabaseError, connection
    from django.db.migrations.loader import MigrationLoader

    from balance.site.models import League

    try:
        loader = MigrationLoader(connection)
        if any(key[0] == "site" and key not in loader.disk_migrations for key in loader.applied_migrations):
            raise InputError(f"The site in {options.home} was last run by a later balance. Upgrade balance.")
        call_command("migrate", verbosity=0, skip_checks=True)
    except DatabaseError as error:
        raise InputError(
            f"The site's database cannot be opened: {error}. Restore it, or choose another --out."
        ) from None
    league = League.objects.first() or League.objects.create(game=options.about.name)
    if league.game != options.about.name:
        raise InputError(f"The site in {options.home} is for {league.game}. Choose another --out.")


def _new_password(name: str) -> str:
    from django.contrib.auth.models import User

    if (user := User.objects.filter(username__iexact=name).first()) is None:
        raise InputError(f"There is no account called {name}. Check the name on the leaderboard.")
    user.set_password(password := secrets.token_hex(8))
    user.save()
    return password


def _listening(options: Options) -> Any:
    import waitress
    from django.core.wsgi import get_wsgi_application

    settings: dict[str, Any] = {"threads": _THREADS, "max_request_body_size": uploads.MAX_REQUEST_BYTES}
    settings |= {"connection_limit": 500, "ident": "balance"}
    if options.url:  # a proxy on this machine stands in front, and passes on each visitor's address
        settings |= {"url_scheme": options.url.partition(":")[0], "trusted_proxy_headers": "x-forwarded-for"}
        settings["trusted_proxy"] = "127.0.0.1"
    try:
        application = get_wsgi_application()
        return waitress.create_server(application, host=options.host, port=options.port, **settings)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port}: {reason}. Change --port or --host."
        ) from None


def _address(options: Options, server: Any) -> str:
    host = f"[{options.host}]" if ":" in options.host else options.host
    return f"http://{host}:{getattr(server, 'effective_port', options.port)}/"


@contextmanager
def _worker() -> Iterator[None]:
    """Keep a worker process running for the duration of the `with` block, restarting it if it ends."""
    from balance.site.worker import AFTER_CRASH

    is_over, started = threading.Event(), list["subprocess.Popen[bytes]"]()

    def keep_running() -> None:
        while not started or not is_over.wait(_RESTART_SECONDS):
            # A worker that was killed from outside did not crash on its job, which is then played again.
            flags = [AFTER_CRASH] if started and started[-1].returncode not in (0, -9, -15) else []
            command = [sys.executable, "-P", "-m", "balance.site.worker", *flags]
            with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
                started[:] = [process]
                while process.poll() is None and not is_over.wait(0.2):
                    pass

    (keeper := threading.Thread(target=keep_running, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        keeper.join()
