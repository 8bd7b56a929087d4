"""The script inside the sandbox: it sets its own limits, loads a bot, and answers with the bot's actions.

It imports nothing from balance, which the sandbox cannot see. Nothing outside trusts its output.
"""

import inspect
import json
import math
import os
import pickle
import random
import resource
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any

import numpy as np

USUAL_NAMES = ("act", "Bot")


def _take_limits(seconds: float, megabytes: int, file_bytes: int) -> None:
    used = resource.getrusage(resource.RUSAGE_SELF)
    cpu = math.ceil(seconds + used.ru_utime + used.ru_stime)
    limits = {"CPU": cpu, "AS": megabytes * 10**6, "FSIZE": file_bytes, "NOFILE": 64, "NPROC": 32, "CORE": 0}
    for name, limit in limits.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))
    os.nice(10)


def _load(parts: list[tuple[str, str]], name: str, seed: int, limits: dict[str, float]) -> Callable[..., Any]:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    module = sys.modules["bot"] = types.ModuleType("bot")
    for place, source in parts:
        exec(compile(source, place, "exec"), vars(module))
    names = [name] if name else USUAL_NAMES
    if not (found := [vars(module)[each] for each in names if callable(vars(module).get(each))]):
        raise NameError(f"it has no function or class called {' or '.join(names)}")
    bot = found[0]() if isinstance(found[0], type) else found[0]
    asked = list(inspect.signature(bot).parameters)[1:]

    def act(observation: Any, mask: Any) -> Any:
        extras = {"action_mask": mask, "limits": limits}
        return bot(observation, **{key: value for key, value in extras.items() if key in asked})

    return act


def _explain(error: BaseException, places: set[str], megabytes: int) -> str:
    calls = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    text = f"{type(error).__name__}: {str(error)[:250]}".removesuffix(": ")
    if isinstance(error, SyntaxError):
        text = f"{type(error).__name__}: {error.msg}"
        calls.append((error.filename or "", error.lineno or 0))
    elif isinstance(error, MemoryError):
        text = f"it took over {megabytes:,} MB of memory"
    return text + next((f" ({place}, line {line})" for place, line in reversed(calls) if place in places), "")


def main() -> None:
    """Answer each pickled message with one line of JSON: `[error, answer]`, where no error is ""."""
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    seconds, megabytes, file_bytes = pickle.load(inbox)
    _take_limits(seconds, megabytes, file_bytes)
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    spare, places = bytearray(1_000_000), set[str]()  # `spare` is freed to report a MemoryError
    try:
        print('["", null]', file=outbox)
        parts, *others = pickle.load(inbox)
        places = {place for place, _ in parts}
        act, answer = _load(parts, *others), None
        while True:
            reply = json.dumps(["", answer], default=lambda array: np.asarray(array, float).tolist())
            print(reply, file=outbox)
            answer = act(*pickle.load(inbox))
    except BaseException as error:  # a bot may raise anything
        spare.clear()
        print(json.dumps([_explain(error, places, megabytes), None]), file=outbox)


if __name__ == "__main__":
    main()
