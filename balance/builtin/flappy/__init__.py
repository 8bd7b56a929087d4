from balance.builtin.assembly import assemble
from balance.builtin.flappy import bot, rules, task
from balance.schema import Score

GAME = assemble(
    rules,
    task,
    bot,
    name="flappy",
    title="Flappy",
    summary="Flap through the gaps in an endless row of pipes.",
    presets={"easy": {"gap": 300.0}, "normal": {"gap": 150.0}, "hard": {"gap": 75.0}},
    score=Score("pipes", low=0, only_rises=True),
    max_steps=108_000,
    metrics={
        "flaps": "flaps made",
        "y": "top of the bird at the end, in px from the top of the screen",
        "into_pipe": "px past the front of the pipe",
        "below_gap": "px below the middle of the gap",
    },
    place=("into_pipe", "below_gap"),
    actions=("glide", "flap"),
    controls="tap",
    # The bird seems lower by up to 30% of the gap beyond 100 px, which is about the room that a flap needs.
    aim=((0, 0, 0, -0.3, 0.3, -0.6), *[(0, 0, 0, 0, 0, 0)] * 4),
)
