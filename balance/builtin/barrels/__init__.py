from dataclasses import replace

from balance.builtin import platformer
from balance.builtin.barrels import rules, task

GAME = replace(
    platformer.GAME,
    name="barrels",
    title="Barrels",
    summary="The platformer's towers: climb ladders to the prize, past barrels, rocks and flames.",
    params=rules.PARAMS,
    presets={
        "easy": {"barrel_rate": 0.2, "barrel_speed": 3.0},
        "normal": {"barrel_rate": 0.35, "barrel_speed": 4.0},
        "hard": {"barrel_rate": 0.6, "barrel_speed": 5.0},
    },
    observation_size=task.OBSERVATION_SIZE,
    observe=task.observe,
)
