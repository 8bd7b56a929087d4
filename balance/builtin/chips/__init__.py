from balance.builtin.chips import bot, rules, task
from balance.builtin.definition import Definition
from balance.schema import Score

GAME = Definition(
    name="chips",
    title="Chips",
    summary="Gather every chip with a partner, keep out of fire and water, and reach the exit.",
    params=rules.PARAMS,
    presets={"easy": {"step_limit": 200}, "normal": {"step_limit": 100}, "hard": {"step_limit": 55}},
    score=Score("clears", low=0, high=1, only_rises=True),
    max_steps=5000,
    causes=rules.CAUSES,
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
