"""What every kind of game must do, and that a new kind needs nothing but its own module."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import balance
from balance import kinds
from balance.agents.agent import baseline
from balance.evaluation import general
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.game.protocol import Compiled
from balance.isolation import child
from balance.players import player
from balance.schema import FAILURES
from balance.spaces import Spaces

# For each kind: a game, and values that change how it plays.
EXAMPLES = {
    "builtin": ("flappy", {"gravity": 0.9}),
    "gym": ("gym:CartPole-v1", {"force_mag": 3.0}),
    "hosted": ("flappy-pixels", {"gravity": 0.9}),
    "openspiel": ("openspiel:connect_four", {"x_in_row": 3}),
    "program": (str(Path(__file__).parents[2] / "games/programs/javascript/game.toml"), {"speed": 2.0}),
    "pygame": ("pygame.examples.aliens", {"Alien.speed": 20, "ALIEN_ODDS": 3}),
    "darts": ("darts:20", {"width": 1.0}),
}
SEEDS, MAX_STEPS = np.arange(4), 80
BOT = "bot.py:act"
pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.fixture(autouse=True, scope="module")
def toy_kind(add_kind):
    add_kind(Path(__file__).with_name("toy_kind.py"), "darts")


@pytest.fixture(params=EXAMPLES, scope="module")
def example(request, toy_kind, need_program):
    if request.param == "program":
        need_program("node")
    reference, values = EXAMPLES[request.param]
    with child.closing():
        yield kinds.load(reference), values


def play(game, cells, seeds=SEEDS, path=None):
    query = Query(Setup(game, baseline("random"), MAX_STEPS), cells, seeds, path)
    (episodes,) = Evaluator("test", workers=1).play([query], store=False)
    assert episodes.errors == {}
    return episodes.by_cell


def test_every_kind_has_an_example():
    assert set(kinds.all_kinds()) == set(EXAMPLES)


def test_a_game_describes_itself(example):
    game, values = example
    assert game.name and game.title and game.max_steps > 0 and game.endings.causes
    assert game.complete(game.checked(values)).items() >= values.items()
    assert all(game.checked(preset) == preset for preset in game.presets.values())
    assert (game.folder / "training.toml").is_file() and (game.folder / "recipes" / "sparse.toml").is_file()


def test_a_game_is_the_same_when_pickled(example):
    game, _ = example
    again = pickle.loads(pickle.dumps(game))
    assert (again.fingerprint, again.identity, again.spaces) == (game.fingerprint, game.identity, game.spaces)


def test_the_records_are_those_of_a_plain_gymnasium_loop(example):
    game, values = example

    def plain_loop(simulator):
        for seed in SEEDS.tolist():
            with simulator.episode(values, seed) as episode:
                actions = list(episode.play())
            game.restore(seed)
            with game.make(values) as env:
                env.reset(seed=seed)
                _, rewards, endings, _, infos = zip(*map(env.step, actions), strict=True)
                score = infos[-1].get("score", sum(rewards))
                score = (np.sign(score) + 1) / 2 if game.score.key == "wins" else score
                yield Spaces.of(env), score, len(actions), endings[-1], any(endings[:-1])

    played = list(general.stream(Setup(game, baseline("random"), MAX_STEPS), plain_loop))
    assert played == [
        (
            game.spaces,
            record["score"],
            record["steps"],
            game.endings.names[record["cause"]] != "capped",
            False,
        )
        for record in play(game, [values])[0]
    ]


def test_an_episode_depends_on_its_values_and_seed_and_not_on_what_came_before(example):
    game, values = example
    normal, changed = records = play(game, [{}, values])
    assert repr(normal) != repr(changed) and len(set(map(repr, normal))) > 1  # as text, for a NaN's sake
    assert repr(play(game, [values, {}], SEEDS[::-1])[::-1, ::-1].tolist()) == repr(records.tolist())


def test_a_game_is_played_under_a_players_limits_and_alike_on_every_path_that_it_has(example):
    game, _ = example
    cells = [{}, dict(player.load("novice").in_game(game).limits)]
    perfect, limited = records = play(game, cells, path="general")
    assert repr(perfect.tolist()) != repr(limited.tolist())
    assert not {game.endings.names[cause] for cause in limited["cause"]} & {*FAILURES}
    if isinstance(game, Compiled):
        assert play(game, cells, path="compiled").tolist() == records.tolist()


def test_a_game_is_found_again_from_its_arguments(example):
    game, _ = example
    with child.closing():
        assert kinds.load(game.arguments["game"], game.arguments.get("score")).fingerprint == game.fingerprint


def test_shared_code_names_no_kind_of_game(root):
    """Two studies and `play` take only built-in games, and `balance games` lists the hosted ones."""
    package, importers = root / "balance", set()
    for path in set(package.rglob("*.py")) - set((package / "kinds").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = (
                [f"{node.module}.{alias.name}" for alias in node.names]
                if type(node) is ast.ImportFrom
                else []
            )
            if any(name.startswith(f"balance.kinds.{kind}") for name in names for kind in EXAMPLES):
                importers.add(path.stem)
    assert importers <= {"benchmark", "transfer", "person", "catalogue"}


def hits(width):
    """The bot's mean score in 20 darts. It corrects a drift of over half a unit, so a hit is any within
    `width` of -1, 0 or 1, if the width is at most a half."""
    return 20 * sum(stats.norm.cdf(aim + width) - stats.norm.cdf(aim - width) for aim in (-1, 0, 1))


@pytest.fixture
def bot():
    Path("bot.py").write_text("def act(seen):\n    return 0 if abs(seen[0]) < 0.5 else 1 + (seen[0] < 0)\n")


def test_a_new_kind_is_swept(bot):
    result = balance.sweep("darts:20", {"width": "0.1:0.5:0.2"}, agents=BOT, episodes=200, workers=1)
    assert result["score"].mean("episode").values.ravel() == pytest.approx(
        hits(result["width"].values), abs=0.5
    )
    assert (result["won"] == (result["score"] == 20)).all() and result["won"].any()
    assert (result["seconds"] == 20).all()


def test_a_new_kind_is_solved(bot):
    answer = balance.solve("darts:20", {"width": (0.05, 0.5)}, "score=10", agent=BOT, workers=1)
    assert answer["value"] == pytest.approx(optimize.brentq(lambda width: hits(width) - 10, 0, 0.5), rel=0.08)


def test_a_new_kind_is_checked(bot):
    Path("checks.toml").write_text(
        f'game = "darts:20"\nagents = "{BOT}"\nepisodes = 200\n'
        f"[[checks]]\nbetween = [{hits(0.4) - 1}, {hits(0.4) + 1}]\n"
        '[[checks]]\nat = "hard"\neasier_than = "normal"\n'
    )
    verdicts = balance.check("checks.toml", workers=1)["checks"]
    assert [verdict["status"] for verdict in verdicts] == ["pass", "fail"]


def test_a_new_kind_is_reviewed(bot):
    review = balance.review("darts:20", agents=BOT, players=["perfect", "casual"], episodes=10, workers=1)
    assert review["parameter"] == "width" and "Darts: balance review" in review["report"].read_text("utf-8")
    assert {"presets", "trust"} <= set(review["findings"])


@pytest.mark.long
def test_a_new_kind_is_learnt():
    (agent,) = balance.train("darts:20", steps=12_000, workers=1)
    result = balance.sweep("darts:20", {"width": [0.4]}, agents=[agent, "random"], workers=1)
    learnt, random = result["score"].mean("episode").values.ravel()
    assert learnt > (hits(0.4) + random) / 2
