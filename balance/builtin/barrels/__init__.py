from dataclasses import replace

from balance.builtin import platformer
from balance.builtin.barrels import rules, task

GAME = replace(
    platformer.GAME,
    name="barrels",
    title="Barrels",
    summary="The platformer's towers: climb ladders to the prize, past barrels, rocks and flames.",
    params=rules.PARAMS,
    presets={"easy": {"barrel_rate": 0.15}, "normal": {"barrel_rate": 0.35}, "hard": {"barrel_rate": 0.7}},
    observation_size=task.OBSERVATION_SIZE,
    observe=task.observe,
)
