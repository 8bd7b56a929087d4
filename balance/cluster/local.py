"""Starting Ray on this machine so that it listens on loopback only and makes no outside connections."""

import logging
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from balance.errors import RunError, shorten
from balance.isolation import machine

# Ray keeps the first token that a process gives it. Without one it would write a file in the user's home.
_TOKEN = secrets.token_hex(32)
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this means loopback only
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": _TOKEN,
    "RAY_worker_niceness": "0",  # by default workers all but stop whenever another program is busy
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",  # which `idle_agent` waits on
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_PYTHON_FOR_COMPONENT = "ray._private.services._build_python_executable_command_memory_profileable"
_OBJECT_STORE_BYTES = 200 * 2**20
_LONGEST_TEMP_ROOT = 20  # a longer path overflows the limit on socket names


@contextmanager
def local_ray(workers: int) -> Iterator[None]:
    """Run a local Ray during the block. If the caller has started one, that is used and left running."""
    with ExitStack() as stack:
        share = {machine.MEMORY_VARIABLE: str(machine.memory_limit(workers) // 10**6)}
        stack.enter_context(patch.dict(os.environ, _ENVIRONMENT | share))
        with _keeping_interrupts():
            import ray

        if ray.is_initialized():
            stack.close()
            yield
            return
        root = tempfile.gettempdir()
        short_root = root if os.name == "nt" or len(root) <= _LONGEST_TEMP_ROOT else "/tmp"
        folder = tempfile.mkdtemp(prefix="ray-", dir=short_root)
        script = Path(__file__).with_name("janitor.py")
        janitor = subprocess.Popen(
            [sys.executable, "-P", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        is_up = False
        stack.callback(lambda: janitor.communicate(b"orderly" if is_up else None))
        stack.callback(ray.shutdown, wait_for_processes=True)
        # The API server asks cloud metadata addresses where it runs, and has no public switch.
        stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        # Nothing here scales the cluster or shows workers' logs, and each monitor takes a second to load.
        stack.enter_context(patch("ray._private.node.Node.start_monitor"))
        stack.enter_context(patch("ray._private.node.Node.start_log_monitor"))
        stack.enter_context(patch(_PYTHON_FOR_COMPONENT, _python_for))
        # Read once, at import, which the caller may have done before the environment was set.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        with keeping_sigterm_handler(), _keeping_interrupts():
            try:
                ray.init(
                    address="local",
                    num_cpus=workers,
                    num_gpus=0,
                    resources={"TPU": 0},  # or Ray asks Google's metadata address for one
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    _temp_dir=folder,
                )
            except Exception as error:
                raise RunError(f"Ray did not start: {shorten(error, 200)}. Use --workers 1.") from error
        is_up = True
        yield


def _python_for(component: str, *_: object, **__: object) -> list[str]:
    """Return the command prefix that starts one of Ray's Python processes.

    Ray's dashboard and runtime-environment agents, which balance never uses, get a stub script instead.
    """
    idle = ["-I", "-S", str(Path(__file__).with_name("idle_agent.py"))]
    return [sys.executable, *(idle if component in ("dashboard_agent", "runtime_env_agent") else ["-u"])]


@contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """Raise KeyboardInterrupt after the block if Ctrl-C was pressed in it, even if a library swallowed it."""
    before, presses = signal.getsignal(signal.SIGINT), []
    if before is not signal.default_int_handler or threading.current_thread() is not threading.main_thread():
        yield
        return

    def note(number: int, _: object) -> None:
        presses.append(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if presses:
        raise KeyboardInterrupt


@contextmanager
def keeping_sigterm_handler() -> Iterator[None]:
    """Restore the SIGTERM handler after the block, since Ray installs one that aborts with a stack dump."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if before is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, before)
