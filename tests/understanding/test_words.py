"""Names and texts are read alike however they are written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.understanding import words


@given(st.lists(st.text("abcxyz", min_size=2, max_size=5), min_size=1, max_size=5))
def test_every_style_of_a_name_gives_the_same_words(parts):
    capitals = [part.title() for part in parts]
    styles = ["_".join(parts), "_".join(parts).upper(), "".join(capitals), f"  {' - '.join(capitals)}!"]
    assert set(map(words.spaced, styles)) == {" ".join(parts)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Vitória!", "vitoria"), ("Счёт: 3", "счёт 3"), ("G A M E", "game")],
)
def test_accents_and_spelt_out_words_are_plain(text, expected):
    assert words.spaced(text) == expected


OUTCOMES = {
    "won": ["YOU WIN!", "You've won", "Congratulations", "¡Ganaste!", "Победа", "胜利", "Game over. You win"],
    "lost": ["You lose", "YOU DIED", "Time's up!", "Computer wins", "Has perdido", "Game over: you lost"],
    "over": ["GAME OVER", "GameOver", "G A M E  O V E R", "Fin del juego", "游戏结束"],
    "decided": ["Red wins!", "Player 2 wins"],
    "again": ["Press R to restart", "Play again?"],
    "": ["Score: 10", "Collect 10 coins to win", "If you fall, you lose", "Window", "Level complete", ""],
}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_text_announces_its_outcome(outcome):
    assert {text: words.outcome(text) for text in OUTCOMES[outcome]} == dict.fromkeys(
        OUTCOMES[outcome], outcome
    )


def test_an_outcome_may_be_drawn_in_two_parts_and_a_usual_text_is_none():
    assert words.outcomes([("Game",), ("Over",)]) == {"Game Over": "over"}
    assert words.outcomes([("Games won: 3",), ("You lose",)], usual={"Games won:"}) == {"You lose": "lost"}


def test_a_word_is_not_found_within_another():
    assert words.NOT_EARNED("ball_vel") and not words.NOT_EARNED("level")
