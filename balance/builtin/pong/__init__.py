from balance.builtin.assembly import assemble
from balance.builtin.pong import bot, rules, task
from balance.schema import Score

GAME = assemble(
    rules,
    task,
    bot,
    name="pong",
    title="Pong",
    summary="Outlast a CPU paddle as the ball speeds up, first to 10.",
    presets={"easy": {"paddle": 180.0}, "normal": {"paddle": 90.0}, "hard": {"paddle": 45.0}},
    score=Score("points ahead", limit="points_to_win"),
    max_steps=216_000,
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
)
