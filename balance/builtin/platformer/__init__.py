from balance.builtin.assembly import assemble
from balance.builtin.platformer import bot, rules, task
from balance.schema import Score

GAME = assemble(
    rules,
    task,
    bot,
    name="platformer",
    title="Platformer",
    summary="Run and jump through short scenes of gaps, enemies, stairs and moving platforms.",
    presets={"easy": {"gap_scale": 0.75}, "normal": {"gap_scale": 1.0}, "hard": {"gap_scale": 1.25}},
    score=Score("clears", low=0, high=1, only_rises=True),
    max_steps=3600,
    wins=("cleared",),
    metrics={
        "column": "column of the hero at the end",
        "row": "row of the hero at the end",
        "coins": "coins taken",
        "stomps": "enemies stomped",
    },
    place=("column", "row"),
    actions=("stand", "left", "right", "jump", "jump_left", "jump_right"),
    controls="steer",
    usual_recipe="guided",
)
