"""Search knows all that its player has seen, and nothing else."""

import shutil
import statistics
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from balance import kinds
from balance.agents.agent import baseline
from balance.analysis import support
from balance.evaluation import general, search_trial
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.planning.plan import open_scenario
from balance.studies.review.review import ReviewRequest
from balance.studies.review.turns import stages

pytestmark = pytest.mark.long
BY_COUNTING = 4 + (2**8 / 70 - 1) / 2  # right calls of eight cards, four of each colour


@pytest.fixture
def case(root):
    def copy(name):
        shutil.copytree(root / "tests/cases/turns" / name, ".", dirs_exist_ok=True)
        shutil.copy(root / "balance/kinds/program/languages/javascript/balance.cjs", ".")

    return copy


@pytest.fixture
def in_play():
    """Yields what a function of a simulator does, with search in every seat that `opponent` leaves.

    Without `practised`, search skips the games from which it learns which actions to try first.
    """

    def run(name, budget, function, *arguments, values=None, opponent=None, practised=False):
        game = kinds.load(name)
        agent = search_trial.agent(game if practised else replace(game, is_turn_based=False), values or {})
        assert not support.doubts(agent.caveats)
        agent = replace(agent, search=agent.search._replace(budget=budget))
        setup = Setup(game, agent, game.max_steps, 60, (opponent or agent) if game.players > 1 else None)
        return list(general.stream(setup, function, values or {}, *arguments))

    with child.closing():
        yield run


def scores(simulator, values, episodes):
    for seed in range(episodes):
        with simulator.episode(values, seed) as episode:
            list(episode.play())
            yield episode.score


def calls(simulator, values, episodes):
    """Whether each call was right, and the chance of that by the counts of the cards that were left."""
    for seed in range(episodes):
        with simulator.episode(values, seed) as episode:
            left, score = episode.observation.tolist(), 0
            for action in episode.play():
                yield episode.score - score, left[action] / sum(left[:2])
                left, score = episode.observation.tolist(), episode.score


def first_choices(simulator, values, episodes):
    """The first sight and choice of episodes that differ in their deal, and not in search's own seed."""
    for seed in range(episodes):
        with simulator.episode(values, seed, policy_seed=0) as episode:
            yield tuple(episode.observation.tolist()), next(episode.play())


def mean(numbers):
    return sum(numbers) / len(numbers)


@pytest.mark.parametrize(
    ("name", "game"), [("deck-by-index", "cards.py:Pointer"), ("program-deck", "game.toml")]
)
def test_cards_are_called_as_well_as_counting_allows_and_no_better(case, in_play, need_program, name, game):
    if game == "game.toml":
        need_program("node")
    case(name)
    right, chances = zip(*in_play(game, 150, calls, 12), strict=True)
    assert 8 * mean(chances) == pytest.approx(BY_COUNTING, abs=0.3)
    assert mean(right) == pytest.approx(mean(chances), abs=0.09)


@pytest.mark.parametrize("dealt", ["imported", "sample", "sorted", "hashed"])
def test_a_deck_is_not_seen_however_it_is_shuffled(toys, in_play, dealt):
    played = in_play(f"{toys}/hidden.py:Colours", 40, scores, 15, values={"dealt": dealt})
    assert mean(played) == pytest.approx(BY_COUNTING, abs=0.7)


def test_changing_the_order_of_a_whole_deck_does_not_change_the_choice(toys, in_play):
    choices = in_play(f"{toys}/hidden.py:Colours", 40, first_choices, 20, values={"half": 26})
    assert len(set(choices)) == 1


def test_a_card_that_is_held_in_the_deck_is_known(case, in_play):
    case("deck-by-index")
    choices = in_play("cards.py:HighCard", 300, first_choices, 40)
    bets = {card: {action for (held,), action in choices if held == card} for card in (0, 1, 3, 4)}
    assert bets == {0: {0}, 1: {0}, 3: {1}, 4: {1}}  # worth 0.3, whatever is done with the middle card


def test_a_peek_is_remembered_and_so_worth_its_cost(case, in_play):
    case("known-top")
    assert mean(in_play("game.py:Peek", 1000, scores, 5, practised=True)) == pytest.approx(3.6, abs=0.15)
    assert mean(in_play("game.py:Peek", 40, scores, 40, values={"ban": "peek"})) == pytest.approx(
        2.1, abs=0.45
    )


def test_moves_made_at_once_stay_hidden_in_aec_form(case, in_play):
    case("pennies")
    played = in_play("pennies.py:env", 12, scores, 40, values={"seat": 2}, opponent=baseline("random"))
    assert mean(played) == pytest.approx(0.5, abs=0.18)


@pytest.mark.parametrize(("name", "best"), [("HigherOrLower", 3 / 7), ("Suit", 1 / 2), ("Shell", 1)])
def test_what_was_seen_in_part_is_known_in_part(toys, in_play, name, best):
    episodes = 200 if best < 1 else 40  # a sure win has no sampling error
    error = (best * (1 - best) / episodes) ** 0.5
    assert mean(in_play(f"{toys}/hidden.py:{name}", 100, scores, episodes)) == pytest.approx(
        best, abs=3 * error
    )


def test_a_secret_that_worlds_change_too_seldom_is_caught(toys):
    """The shown cards are drawn by their places among the rest, so few edits of the dealer's go unnoticed."""
    with child.closing():
        (caveat,) = search_trial.agent(kinds.load(f"{toys}/hidden.py:Dealer"), {}).caveats
    assert caveat.kind == "search_sees" and support.is_doubt(caveat)


def test_where_a_secret_cannot_be_dealt_anew_search_is_disqualified_and_a_review_trains(toys, monkeypatch):
    with child.closing():
        scenario = open_scenario(
            ReviewRequest(game=f"{toys}/hidden.py:Sealed", players=["perfect"], workers=1)
        )
        (caveat,) = search_trial.agent(scenario.game, {}).caveats
        assert caveat.kind == "search_may_see" and support.is_doubt(caveat)
        prepare = stages.prepare
        monkeypatch.setattr(
            stages,
            "prepare",
            lambda asked, axes: (
                prepare(asked, axes) if asked.request.agents == ["search"] else asked.request.agents
            ),
        )
        assert stages._prepare(scenario, {}) == ["panel"]  # which is trained


def test_a_program_with_too_many_deals_to_guess_must_deal_them_itself(case, need_program):
    need_program("node")
    case("program-deck")
    with child.closing():
        (caveat,) = search_trial.agent(kinds.load("game.toml"), {"half": 26}).caveats
    assert caveat.kind == "search_sees" and support.is_doubt(caveat)
    deal = "g.deck = g.deck.map((card) => [Math.random(), card]).sort().map((pair) => pair[1]);"
    Path("game.js").write_text(
        Path("game.js").read_text().replace("g = saved;", f"g = saved; if (arguments[1]) {deal}")
    )
    with child.closing():
        assert search_trial.agent(kinds.load("game.toml"), {"half": 26}).caveats == ()


@pytest.mark.parametrize(
    ("name", "kinds_of_doubt"),
    [("blackjack", []), ("phantom_ttt", ["spiel_not_resampled"]), ("hearts", ["search_cannot_bluff"])],
)
def test_openspiels_hidden_games_are_searched_fairly_or_disqualified(need_package, name, kinds_of_doubt):
    need_package("pyspiel")
    caveats = kinds.load(f"openspiel:{name}").search_caveats({})
    assert [caveat.kind for caveat in support.doubts(caveats)] == kinds_of_doubt


@cache
def duel_value(turn, health, charge, potion, shield, action=None):
    """The knight's chance in the duel under best play, after the mover's `action` if given."""
    if min(health) <= 0:
        return float(health[1] <= 0)
    if action is None:
        useful = [0, 2 if charge[turn] else 1, *([3] if potion[turn] else [])]
        return (min if turn else max)(
            duel_value(turn, health, charge, potion, shield, each) for each in useful
        )
    health, charge, potion, shield = map(list, (health, charge, potion, shield))
    blows = [0]
    if action == 1:
        charge[turn] = 1
    elif action == 2 and charge[turn]:
        charge[turn], shield[turn], blows = 0, 1 - turn, range(11, 20) if turn else range(5, 11)
    elif action == 3 and potion[turn]:
        potion[turn], health[turn] = 0, health[turn] + 8
    else:
        blows = range(3, 9)
    values = []
    for blow in blows:
        left, shields = list(health), list(shield)
        left[1 - turn] -= blow // 2 if shield[1 - turn] else blow
        shields[1 - turn] &= not blow
        values.append(duel_value(1 - turn, *map(tuple, (left, charge, potion, shields))))
    return mean(values)


def duel_positions(simulator, values, episodes):
    """Each position in which a move counted, with that move."""
    for seed in range(episodes):
        with simulator.episode(values, seed) as episode:
            rules, played = episode.env.unwrapped.r, []
            move = type(rules).move

            def logged(self, action, rules=rules, played=played, move=move):
                if self is rules:
                    played.append(
                        (self.turn, *map(tuple, (self.hp, self.charge, self.potion, self.shield)), action)
                    )
                move(self, action)

            type(rules).move = logged
            list(episode.play())
            type(rules).move = move
            yield played


def test_the_bias_of_search_in_the_duel_is_no_more_than_the_docs_give(case, in_play):
    """Summing what each move gives away leaves out the rolls, so that few games suffice."""
    case("duel")
    assert duel_value(0, (44, 34), (0, 0), (1, 1), (0, 0)) == pytest.approx(0.612, abs=0.001)
    games = in_play("duel_pz.py:DuelPZ", 100, duel_positions, 60, practised=True)
    biases = [sum(duel_value(*each) - duel_value(*each[:-1]) for each in played) for played in games]
    error = statistics.stdev(biases) / len(biases) ** 0.5
    print(f"Search gives the first seat {mean(biases):.3f} too much, with a standard error of {error:.3f}.")
    assert abs(mean(biases)) < 0.12 + 2 * error  # no more than the docs give
