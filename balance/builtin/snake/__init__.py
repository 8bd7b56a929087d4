from balance.builtin.definition import Definition
from balance.builtin.snake import bot, rules, task
from balance.schema import Score

GAME = Definition(
    name="snake",
    title="Snake",
    summary="Eat apples, grow and speed up, and keep off the walls and your own tail.",
    params=rules.PARAMS,
    presets={"easy": {"acceleration": 0.25}, "normal": {"acceleration": 0.5}, "hard": {"acceleration": 1.0}},
    score=Score("apples", low=0, only_rises=True),
    max_steps=100_000,
    causes=rules.CAUSES,
    metrics={"x": "column of the head at the end", "y": "row of the head at the end"},
    wins=("filled_board",),
    place=("x", "y"),
    actions=("up", "right", "down", "left"),
    controls="steer",
    observation_size=task.OBSERVATION_SIZE,
    terms=task.TERMS,
    state=rules.STATE,
    events=rules.EVENTS,
    reset=rules.reset,
    step=rules.step,
    observe=task.observe,
    perceive=task.perceive,
    measure_terms=task.measure_terms,
    bot=bot.act,
    conflict=rules.conflict,
)
