from balance.builtin.definition import Definition
from balance.builtin.pong import bot, rules, task
from balance.schema import Score

GAME = Definition(
    name="pong",
    title="Pong",
    summary="Outlast a CPU paddle as the ball speeds up, first to 10.",
    params=rules.PARAMS,
    presets={"easy": {"paddle": 180.0}, "normal": {"paddle": 90.0}, "hard": {"paddle": 45.0}},
    score=Score("points ahead", limit="points_to_win"),
    max_steps=216_000,
    causes=rules.CAUSES,
    wins=("won",),
    metrics={
        "points": "points won",
        "cpu_points": "points lost",
        "longest_rally": "most hits in one rally, by both sides",
        "miss_speed": "speed of the last ball missed, in px/frame",
        "miss_offset": "px below the middle of the paddle",
    },
    setbacks="cpu_points",
    place=("miss_speed", "miss_offset"),
    actions=("stay", "up", "down"),
    controls="hold",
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
