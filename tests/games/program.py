"""Games that speak the protocol by hand, as docs/programs.md gives it: `nim`, or a countdown with a fault."""

import json
import os
import random
import sys
import time

KIND = sys.argv[1]
BROKEN_SEED = 3


def nim(request, game):
    if request["op"] == "describe":
        return {
            "params": {"sticks": 10},
            "actions": ["one", "two", "three"],
            "observation": 1,
            "seats": 2,
            "features": ["save"],
        }
    if request["op"] == "save":
        return {"state": dict(game)}
    if request["op"] == "restore":
        game.update(request["state"])
        return {}
    if request["op"] == "reset":
        game.update(left=request["values"]["sticks"], seat=1)
    elif game["left"] == 13:
        return {"error": "bad luck"}
    else:
        game.update(left=game["left"] - request["action"] - 1, seat=3 - game["seat"])
    left, seat = game["left"], game["seat"]
    scores = [int(not left and seat != each) for each in (1, 2)]
    return {
        "observation": [left],
        "seat": seat,
        "scores": scores,
        "over": not left,
        "legal": list(range(min(left, 3))),
    }


def countdown(request, game):
    if request["op"] == "describe":
        return {
            "params": {"length": 4},
            "actions": ["wait", "roll"],
            "observation": 2,
            "step_seconds": 0.1,
        }
    if request["op"] == "reset":
        game.update(
            left=request["values"]["length"], seed=request["seed"], dice=random.Random(request["seed"])
        )
        game["score"] = game.get("score", 0) if KIND == "keeps_score" else 0
    else:
        game["left"] -= 1
        game["score"] += request["action"] * game["dice"].randint(1, 6)
    reply = {
        "observation": [game["left"], 0],
        "score": game["score"],
        "over": game["left"] <= 0,
        "counters": {"left": game["left"]},
    }
    return spoilt(reply) if game["left"] == 1 and game["seed"] in (BROKEN_SEED, 2**32 - 1) else reply


def spoilt(reply):
    if KIND in ("crash", "hang"):
        import subprocess  # late, since it would double the time to start

        helper = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
        print(f"processes {os.getpid()} {helper.pid}", file=sys.stderr)
    print("the last words", file=sys.stderr, flush=True)
    if KIND in ("crash", "hang"):
        sys.exit(7) if KIND == "crash" else time.sleep(600)
    lines = {"broken": '{"reply_to": 1, "obs', "oversized": "x" * 17_000_000, "twice": '{"reply_to": 1}'}
    print(lines.get(KIND, ""))
    changes = {
        "shape": {"observation": [1, 2, 3]},
        "nan": {"observation": [1, float("nan")]},
        "null": {"score": None},
        "words": {"observation": "far"},
        "legal": {"legal": [2]},
        "error": {"error": "it went wrong"},
    }
    return reply | changes.get(KIND, {})


if __name__ == "__main__":
    state = {}
    for line in sys.stdin:
        request = json.loads(line)
        if request["op"] == "close":
            break
        answer = (nim if KIND == "nim" else countdown)(request, state)
        if KIND == "noisy":
            print('Loading\xff\n{"level": 1}\nthe "reply_to" of a letter\nand no line break', end="")
        if request["op"] == "describe":
            answer = {"protocol": 1} | answer | json.loads(os.environ.get("DESCRIBED", "{}"))
        print(json.dumps({"reply_to": request["id"], **answer}), flush=True)
        if KIND == "leaves" and answer.get("over"):
            break
