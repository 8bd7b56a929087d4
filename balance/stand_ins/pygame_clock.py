"""Stand-ins for pygame's clock and waits, which follow the game's time."""

from functools import lru_cache

from balance.stand_ins import routing
from balance.stand_ins.alarms import Alarms

TICK = "pygame.time.Clock.tick"
_TICKS_FOR_FPS = 10


class GameTime:
    """One episode's simulated time, with the methods that stand in for `pygame.time`'s functions."""

    def __init__(self) -> None:
        self.now = 0.0  # in milliseconds
        self.tick_rate = 0.0  # the latest that `Clock.tick` was given
        self.alarms = Alarms()

    def advance_to(self, now: float) -> None:
        """Advance the game's time, firing in order every timer that falls due."""
        alarms = self.alarms
        while alarms.next_due <= now + 1e-6:
            self.now = max(alarms.next_due, self.now)
            alarms.ring_next()
        if now > self.now:
            self.now = now

    def get_ticks(self) -> int:
        return int(self.now + 1e-6)

    def wait(self, milliseconds: float) -> int:
        self.advance_to(self.now + milliseconds)
        return max(int(milliseconds), 0)

    def tick(self, clock: "Clock", framerate: float) -> None:
        if framerate > 0:
            self.tick_rate = framerate
        self._wait_out_frame(clock, frame_period(framerate))

    def _wait_out_frame(self, clock: "Clock", period: int) -> None:
        if clock.episode is not self:  # one that was made on import starts again with each episode
            clock.restart(self, 0)
        worked = int(self.now + 1e-6) - clock.last_tick
        if worked < period:
            self.advance_to(self.now + period - worked)
        clock.note_tick(int(self.now + 1e-6), worked)


@lru_cache(maxsize=256)
def frame_period(framerate: float) -> int:
    """Return a frame's milliseconds under `Clock.tick`, rounded down as pygame does: 16 at 60 fps."""
    return int(1000 / framerate + 1e-4) if framerate > 0 else 0


class Clock:
    """A stand-in for pygame's `Clock`, on the game's time in an episode and on real time outside one."""

    def __init__(self) -> None:
        tick = routing.current.table.get(TICK)
        episode = getattr(tick, "__self__", None)
        self.restart(episode, int(episode.now + 1e-6) if episode else 0)
        self._real = routing.real["pygame.time.Clock"]()

    def restart(self, episode: GameTime | None, now: int) -> None:
        """Reset the clock, as if it had been made at this time of an episode."""
        self.episode, self.last_tick = episode, now
        self._elapsed = self._worked = self._ticks = 0
        self._fps, self._counted_from = 0.0, -1

    def note_tick(self, now: int, worked: int) -> None:
        """Record a frame that ends at `now`. `worked` is its length in milliseconds, excluding the wait."""
        self._elapsed, self._worked, self.last_tick = now - self.last_tick, worked, now
        self._ticks += 1
        if self._counted_from < 0:
            self._ticks, self._counted_from = 0, now
        elif self._ticks == _TICKS_FOR_FPS:
            self._fps = 1000 * self._ticks / max(now - self._counted_from, 1)
            self._ticks, self._counted_from = 0, now

    def tick(self, framerate: float = 0) -> int:
        """Wait out the rest of a frame, and return the milliseconds since the last call."""
        if tick := routing.current.table.get(TICK):
            tick(self, framerate)
        else:
            self._elapsed = self._real.tick(framerate)
        return self._elapsed

    tick_busy_loop = tick

    def get_time(self) -> int:
        """Return the milliseconds between the last two calls of `tick`."""
        return self._elapsed

    def get_rawtime(self) -> int:
        """Return the part of `get_time` that `tick` did not spend waiting."""
        return self._worked if self.episode else self._real.get_rawtime()

    def get_fps(self) -> float:
        """Return the frames per second, averaged over the latest complete batch of ten frames."""
        return self._fps if self.episode else self._real.get_fps()

    def __repr__(self) -> str:
        return f"<Clock(fps={self.get_fps():.2f})>"
