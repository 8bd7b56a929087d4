from balance.builtin.assembly import assemble
from balance.builtin.chips import bot, rules, task
from balance.schema import Score

GAME = assemble(
    rules,
    task,
    bot,
    name="chips",
    title="Chips",
    summary="Gather every chip with a partner, keep out of fire and water, and reach the exit.",
    presets={"easy": {"step_limit": 200}, "normal": {"step_limit": 100}, "hard": {"step_limit": 55}},
    score=Score("clears", low=0, high=1, only_rises=True),
    max_steps=5000,
    wins=("finished",),
    metrics={
        "x": "column of the player at the end",
        "y": "row of the player at the end",
        "chips": "chips gathered, by both",
        "partner_x": "column of the partner at the end",
        "partner_y": "row of the partner at the end",
    },
    place=("x", "y"),
    actions=("wait", "up", "right", "down", "left"),
    controls="tap",
    usual_recipe="guided",
)
