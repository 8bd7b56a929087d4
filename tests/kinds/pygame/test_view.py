"""The compiled view, against plain Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.unedited import outlook, view

PLACES = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(0, 1)), unique=True)


@given(PLACES, st.integers(-4, 4), st.integers(-4, 4))
def test_the_nearest_things_of_each_kind_are_listed_with_their_velocities(places, dx, dy):
    before = np.array([(30 * x, 30 * y, 3, 3, kind) for x, y, kind in places] + [(301, 307, 5, 5, 2)], float)
    now, seen = np.add(before[::-1], (dx, dy, 0, 0, 0)), view.empty_view([2, 2])
    view.update(*seen.nearest, now, before, before, 2, False, 0.5, 600.0)
    assert seen.avatar[:6].tolist() == [301 + dx, 307 + dy, 5, 5, 2 * dx, 2 * dy]
    for kind in (0, 1):
        boxes = [box[:4] for box in now.tolist() if box[4] == kind]
        boxes.sort(key=lambda box: sum(max(abs(box[at] - seen.avatar[at]) - 3, 0) ** 2 for at in (0, 1)))
        assert seen.counts[kind, view.COUNT] == len(boxes)
        assert seen.listed(kind).tolist() == [[*box, 2 * dx, 2 * dy] for box in boxes[:4]]


def test_the_outlook_shows_which_ways_would_meet_a_falling_thing():
    seen, numbers = view.empty_view([1]), np.zeros(2 * outlook.WAYS, np.float32)
    boxes = np.array([(300, 300, 10, 10, 1), (300, 200, 10, 10, 0)], float)
    view.update(
        *seen.nearest, boxes, boxes - [(0, 0, 0, 0, 0), (0, 20, 0, 0, 0)], boxes[:0], 1, False, 0.1, 600.0
    )
    outlook.encode(numbers, *seen.nearest, 200.0, 600.0, 600.0)
    thing, edges = numbers.reshape(2, -1)
    still, up, left, right = map(outlook.way_of, ("nothing", "W+space", "mouse left", "right"))
    # The gap of 80 px closes at 200 px/s, or at twice that; the first moments after are 0.47 s and 0.27 s.
    assert thing[[still, up]].tolist() == pytest.approx([2 * (1 - 0.47) - 1, 2 * (1 - 0.27) - 1])
    assert thing[left] == thing[right] < -0.5
    assert edges[[still, left]].tolist() == pytest.approx([-1, (70 / 300) ** 2 - 1])


def test_an_observation_has_the_documented_numbers():
    seen, scales = view.empty_view([3]), np.full(39, 10.0)
    boxes = np.array([(50, 80, 5, 5, 1), (50, 20, 2, 2, 0), (20, 80, 5, 5, 0)], float)
    view.update(*seen.nearest, boxes, boxes - (1, 0, 0, 0, 0), boxes[:0], 1, False, 0.25, 200.0)
    squeezed = np.zeros(39, np.float32)
    view.encode(squeezed, *seen.nearest, np.array([(3, 0)]), scales, 1, 2, 200.0, 100.0)
    avatar, action = [-1, 1.2, 4, 0, 0, 0, 45, 145, 75, 15, 1], [0, 1]
    count_and_free_space = [2, 20, 2000, 53, 2000]
    nearest = [1, 0, -30, 20, -10, 4, 0] + [1, -60, 0, -7, 53, 4, 0] + [0] * 7
    numbers = np.array([*avatar, *action, *count_and_free_space, *nearest])
    np.testing.assert_allclose(squeezed, numbers / (abs(numbers) + 10), rtol=1e-5)
