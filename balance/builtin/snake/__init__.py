from balance.builtin.assembly import assemble
from balance.builtin.snake import bot, rules, task
from balance.schema import Score

GAME = assemble(
    rules,
    task,
    bot,
    name="snake",
    title="Snake",
    summary="Eat apples, grow and speed up, and keep off the walls and your own tail.",
    presets={"easy": {"acceleration": 0.25}, "normal": {"acceleration": 0.5}, "hard": {"acceleration": 1.0}},
    score=Score("apples", low=0, only_rises=True),
    max_steps=100_000,
    metrics={"x": "column of the head at the end", "y": "row of the head at the end"},
    wins=("filled_board",),
    place=("x", "y"),
    actions=("up", "right", "down", "left"),
    controls="steer",
)
