"""What is read from a block's source is true of it, and forcing a block changes nothing else."""

import itertools
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from balance.isolation import child
from balance.kinds.pygame import spec
from balance.kinds.pygame.code.facts import facts_of
from balance.kinds.pygame.runtime.source import Source

ATOMS = ["p", "q", "p == True", "q is False", "p != True", "0 < x < 2", "x in (0, 2)", "y is None"]
ATOMS += [f"x {operator} y" for operator in ("==", "!=", "<", "<=", ">", ">=")]
CONDITIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        inner.map("(not {})".format)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=6,
)
STATES = [
    dict(zip("pqxy", values, strict=True))
    for values in itertools.product([False, True], [False, True], range(3), range(3))
]


def facts_by_line(text):
    (path := Path("game.py")).write_text(text)
    return {block.line: block for block in facts_of(Source(path, "game.py")).values()}


@given(CONDITIONS)
def test_the_tests_of_a_branch_all_hold_exactly_when_it_runs(condition):
    facts = facts_by_line(f"if {condition}:\n    ran = 2\nelse:\n    ran = 4\n")
    for state, line in itertools.product(STATES, (2, 4)):
        runs = bool(eval(condition, dict(state))) == (line == 2)
        assert all(eval(test, dict(state)) for test in facts[line].holds) == runs


def test_a_condition_is_split_into_its_simplest_tests():
    facts = facts_by_line("if not (paused or lives <= 0) and alive == True:\n    hero.score += 5\n")
    assert facts[2].holds == ("not paused", "lives > 0", "alive")
    assert (facts[2].reads, facts[2].changes) == ({"paused", "lives", "alive"}, (("score", 1, "5", True),))


BRANCHES = """
if (roll := random.randrange(4)) == 0:
    score += 1
elif roll == 1 and random.random() < 0.5:
    score += 100
else:
    rock.x = random.randrange(280)
if frames < 0:
    score += 10_000
"""


def test_forcing_takes_a_branch_once_and_an_unforced_run_is_a_plain_one(shared_child, write_game):
    path = Path(write_game(frame=BRANCHES, gain="pass"))
    line = [text.strip() for text in path.read_text().split("\n")].index("score += 10_000") + 1

    def runs(script):
        from contextlib import closing

        from balance.hosts.frame import NO_INPUT
        from balance.hosts.protocol import Launch
        from balance.kinds.pygame.host import PygameHost

        host = PygameHost(script).in_copy()
        code = host.code()
        child.allow(30)

        def play(blocks, forced_at=None):
            seen = []
            with closing(host.start(Launch(3, blocks=blocks))) as run, run:
                for at in range(60):
                    if at == forced_at:
                        code.note(run)
                        run.force([code.block_at("game.py", line)])
                    variables = run.step(NO_INPUT).variables
                    seen.append((variables["score"], variables["rock.x"]))
            return seen

        return play(frozenset()), play(None), play(None, forced_at=20)

    plain, forcible, forced = child.call(shared_child, runs, spec.read("game.py", None))
    assert forcible == plain and plain[-1][0] > 100
    assert forced == [(score + 10_000 * (at >= 20), x) for at, (score, x) in enumerate(plain)]
