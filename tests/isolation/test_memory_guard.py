"""The guard that lets training go on in the process in which a game ran away."""

import time

import pytest

from balance.isolation import child
from balance.workspace import Workspace


@pytest.mark.long
def test_a_runaway_is_stopped_in_place_and_a_lasting_leak_gets_a_new_process(monkeypatch, tmp_path):
    checkpoint = tmp_path / "cache" / "checkpoint"  # anywhere else, it would go with the process

    def work():
        from balance.isolation.memory_guard import GUARD

        if checkpoint.exists():
            yield "resumed"
            return
        with GUARD.watching(reserved=0):
            held = []
            try:
                with GUARD:
                    while len(held) < 2000:
                        held.append(bytearray(b"x") * 10**6)
                        time.sleep(0.001)
            except MemoryError as error:
                yield str(error)
            yield GUARD.has_leaked()
            held.clear()
            GUARD.recover()
            with GUARD:
                yield GUARD.has_leaked()
            checkpoint.touch()
            raise child.Restart

    monkeypatch.setenv("BALANCE_CACHE", str(checkpoint.parent))
    monkeypatch.setenv("BALANCE_MEMORY_MB", "400")
    with child.closing():
        stopped, *rest = child.stream(Workspace.of(), work)
    assert ("over 280 MB of memory" in stopped, rest) == (True, [True, False, "resumed"])
