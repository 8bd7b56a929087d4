"""The words for an action, and what is held in each frame of its step."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.hosts import keys
from balance.hosts.keys import Action

CLICK = frozenset({"click"})


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("nothing", Action()),
        (" K_LEFT + Enter", Action(frozenset({"left", "return"}))),
        ("click", Action(CLICK)),
        ("click 40, 300", Action(CLICK, (40, 300), gesture="click")),
        ("right  click 1 2", Action(frozenset({"right click"}), (1, 2), gesture="click")),
        ("drag 5 6", Action(CLICK, (5, 6), gesture="drag")),
        ("mouse 5 6", Action(position=(5, 6))),
        ("mouse left+mouse up+click", Action(CLICK, direction=(-1, -1))),
        ("click on Big Mole", Action(CLICK, target="big mole", gesture="click")),
        ("a+mouse on Bat+click", Action(CLICK | {"a"}, target="bat")),
    ],
)
def test_words_are_read_as_an_action(words, expected):
    assert keys.action(words) == expected


@given(st.permutations(["left", "space", "mouse up", "click 3 4"]))
def test_the_order_of_the_parts_does_not_matter(parts):
    expected = Action(CLICK | {"left", "space"}, (3, 4), (0, -1), gesture="click")
    assert keys.action("+".join(parts)) == expected


def frames(words, count):
    return [(set(each.held), each.position) for each in keys.in_frames(keys.action(words), count)]


@pytest.mark.parametrize("count", [3, 4, 9])
def test_a_click_points_first_and_a_drag_presses_first(count):
    down, up = ({"a", "click"}, (3, 4)), ({"a"}, (3, 4))
    assert frames("a+click 3 4", count) == [up, *[down] * (count - 2), up]
    assert frames("a+drag 3 4", count) == [({"a", "click"}, None), *[down] * (count - 2), up]


def test_a_key_or_a_click_in_a_short_step_is_held_throughout():
    assert frames("a+click", 4) == [({"a", "click"}, None)] * 4
    assert frames("click 3 4", 2) == [({"click"}, (3, 4))] * 2
