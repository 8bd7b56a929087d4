from balance.builtin.assembly import assemble
from balance.builtin.brawl import bot, rules, task
from balance.schema import Score

GAME = assemble(
    rules,
    task,
    bot,
    name="brawl",
    observation_help=(
        "50, 51: how far the opponent is to the right, in units of 4 m, and above, in units of 2.5 m",
        "5: -1 if this fighter is off the stage to the left, 1 if to the right, and otherwise 0",
        "6, 7, 9: the way it faces; its damage times 0.015; its remaining air jumps times 0.5",
        "20 to 24: 1 if it is on the ground, in the air, dodging, attacking, hurt",
        "25 to 49: the same as 0 to 24, for the opponent",
    ),
    title="Brawl",
    summary="A platform fighter for two: raise the other's damage, then knock them off the stage.",
    presets={"easy": {"p1.damage": 1.5}, "normal": {"p1.damage": 1.0}, "hard": {"p1.damage": 0.7}},
    score=Score("wins", low=0, high=1),  # a draw is half
    max_steps=9000,
    wins=("won",),
    players=2,
    metrics={
        "stocks_left": "p1's stocks at the end",
        "stocks_ahead": "p1's stocks less p2's",
        "dealt": "damage that p1 dealt",
        "taken": "damage that p1 took",
        "hits": "hits that p1 landed",
        "out_x": "m right of the stage's middle",
        "out_y": "m below the stage",
    },
    place=("out_x", "out_y"),
    actions=tuple(
        f"{verb} {way}".strip().removesuffix(" stay") for verb in rules.VERBS for way in rules.DIRECTIONS
    ),
    controls="steer",
    usual_recipe="guided",
)
