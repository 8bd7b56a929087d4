"""Runs inside a network namespace: a two-node Ray cluster that cannot see the sweep's folder.

usage: two_nodes.py FOLDER SWEEP_ARGUMENTS...    The second node is killed once both have played.
       two_nodes.py FOLDER --each JSON           Runs each of a list of sweeps.
"""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ADDRESS = "127.0.0.2:6390"
# As `ray start`, but without the API server, which asks cloud metadata addresses where it runs,
# and without the two monitors, which only take time to load.
RAY = (
    "from ray._private.node import Node; "
    "Node.start_api_server = Node.start_monitor = Node.start_log_monitor = lambda *a, **k: None; "
    "from ray.scripts.scripts import main; main()"
)


def start_node(hidden, host, *options):
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
    common = [
        "--num-cpus=1",
        "--num-gpus=0",
        '--resources={"TPU": 0}',
        "--object-store-memory=100000000",
        "--block",
    ]
    command = [*hide, sys.executable, "-c", RAY, "start", f"--node-ip-address={host}", *common, *options]
    node = subprocess.Popen(command, cwd="/", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    said = ""
    while "Ray runtime started" not in said:
        said += node.stdout.readline() or sys.exit(said)
    return psutil.Process(node.pid)


def plays(node):
    with contextlib.suppress(psutil.Error):
        return any("child.serve" in " ".join(child.cmdline()) for child in node.children(recursive=True))


def kill(node):
    with contextlib.suppress(psutil.Error):
        for process in [node, *node.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()


def main(folder, *words):
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(16),
        RAY_worker_niceness="0",
        RAY_health_check_initial_delay_ms="1000",
        RAY_health_check_period_ms="300",
        PYTHONUNBUFFERED="1",
    )
    with contextlib.ExitStack() as stack:
        temp = tempfile.mkdtemp(dir="/tmp")
        stack.callback(shutil.rmtree, temp, ignore_errors=True)
        os.environ["TMPDIR"] = temp
        head = start_node(
            folder, "127.0.0.2", "--head", "--port=6390", "--include-dashboard=false", f"--temp-dir={temp}"
        )
        stack.callback(kill, head)
        other = start_node(folder, "127.0.0.3", f"--address={ADDRESS}")
        stack.callback(kill, other)
        command = ["sweep", "--ray-address", ADDRESS]
        if words[0] == "--each":  # in one process, which saves importing the libraries for each
            from balance.cli.main import execute

            os.chdir(folder)
            sys.exit(any(execute([*command, *each]) for each in json.loads(words[1])))
        sweep = subprocess.Popen([sys.executable, "-m", "balance", *command, *words], cwd=folder)
        stack.callback(sweep.kill)
        while not (plays(head) and plays(other) and len(list(Path(folder).glob("runs/chunks/*/*.npz"))) > 2):
            if sweep.poll() is not None:
                sys.exit("the sweep ended before both nodes had played")
            time.sleep(0.1)
        kill(other)
        sys.exit(sweep.wait(timeout=240))


if __name__ == "__main__":
    main(*sys.argv[1:])
