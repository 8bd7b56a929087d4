"""The guard that lets training go on in the process in which a game ran away."""

import time
from pathlib import Path

import pytest

from balance.isolation import child


@pytest.mark.long
def test_a_runaway_is_stopped_in_place_and_a_lasting_leak_gets_a_new_process(monkeypatch):
    def work():
        from balance.isolation.memory_guard import GUARD

        if Path("checkpoint").exists():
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
            Path("checkpoint").touch()
            raise child.Restart

    monkeypatch.setenv("BALANCE_MEMORY_MB", "400")
    with child.closing():
        stopped, *rest = child.stream("training", work)
    assert ("over 280 MB of memory" in stopped, rest) == (True, [True, False, "resumed"])
