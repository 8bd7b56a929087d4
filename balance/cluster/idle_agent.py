"""A stub for Ray's dashboard and runtime-environment processes, which are slow to load and not needed.

Ray waits for them to report their ports, so the stub reports -1, meaning no port.
"""

import argparse
import sys
from pathlib import Path

_DASHBOARD_PORTS = ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port")


def _main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("--session-dir", "--node-id", "--runtime-env-dir"):
        parser.add_argument(flag)
    given, _ = parser.parse_known_args()
    for name in ["runtime_env_agent_port"] if given.runtime_env_dir else _DASHBOARD_PORTS:
        (unfinished := Path(given.session_dir, f"{name}.tmp")).write_text("-1", encoding="utf-8")
        unfinished.replace(unfinished.with_name(f"{name}_{given.node_id}"))
    sys.stdin.read()  # which closes when the raylet ends


if __name__ == "__main__":
    _main()
