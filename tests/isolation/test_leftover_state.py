"""Whatever shape state has, an episode finds it as the import left it."""

import warnings
from pathlib import Path

import pytest

import balance
from balance.isolation import child
from balance.isolation.leftovers import state
from balance.workspace import Workspace

HEADER = """
import array, collections, dataclasses, enum, functools, io, itertools, logging, os, pathlib, queue, random
import re, types, weakref
import numpy as np, pygame
os.environ["IMPORTS"] += "+"
def load(value):
    os.environ["LOADS"] += "+"
    return value
class Thing:
    def __init__(self): self.n = 0
def bump(thing):
    thing.n += 1
    return thing.n
def grow(items):
    items.append(1)
    return len(items)
def count(table, key=0):
    table[key] += 1
    return int(table[key])
"""
# What the module holds, and an episode, which changes it and returns what it has become.
PUT_BACK = {
    "global": ("N = 0", "global N; N += 1; return N"),
    "new global": ("", "globals()['N'] = globals().get('N', 0) + 1; return N"),
    "sprite group": ("G = pygame.sprite.Group()", "pygame.sprite.Sprite(G); return len(G)"),
    "layered group": ("G = pygame.sprite.LayeredUpdates()", "pygame.sprite.Sprite(G); return len(G)"),
    "deep": ("D = {'a': [({'b': [[[([],)]]]},)]}", "return grow(D['a'][0][0]['b'][0][0][0][0])"),
    "circular": ("L = []; L.append(L)", "return grow(L)"),
    "object in a list": ("L = [Thing() for _ in range(900)]", "return bump(L[700])"),
    "object as a key": ("D = {Thing(): 1}", "return bump(next(iter(D)))"),
    "renamed key": ("D = {'a': 1}", "k = min(D); D[k + 'a'] = D.pop(k); return min(D)"),
    "moved item": ("T = Thing(); A, B = [T, T], [T]", "B.append(A.pop()); return len(B)"),
    "order": ("D = collections.OrderedDict(a=1, b=2, c=3)", "D.move_to_end(next(iter(D))); return list(D)"),
    "class attribute": ("class C: n = 0", "return bump(C)"),
    "nested class": ("class C:\n class D: items = []", "return grow(C.D.items)"),
    "mangled": ("class C:\n __items = []\n def f(self): return grow(self.__items)", "return C().f()"),
    "singleton": ("class C: one = None", "C.one = C.one or Thing(); return bump(C.one)"),
    "closure": ("f = (lambda items: lambda: grow(items))([])", "return f()"),
    "default": ("class C:\n def __init__(self, items=[]): self.n = grow(items)", "return C().n"),
    "keyword default": ("def f(*, items=[]): return grow(items)", "return f()"),
    "static default": ("class C:\n @staticmethod\n def f(items=[]): return grow(items)", "return C.f()"),
    "function attribute": ("def f(): pass\nf.n = 0", "return bump(f)"),
    "partial": ("f = functools.partial(grow, [])", "return f()"),
    "enum": ("class E(enum.Enum): A = []", "return grow(E.A.value)"),
    "dataclass": ("@dataclasses.dataclass\nclass C: n: int = 0\nX = C()", "return bump(X)"),
    "namespace": ("X = types.SimpleNamespace(n=0)", "return bump(X)"),
    "counter": ("X = collections.Counter()", "return count(X)"),
    "defaultdict": ("X = collections.defaultdict(list)", "return grow(X[1])"),
    "deque": ("X = collections.deque(maxlen=9)", "return grow(X)"),
    "set": ("X = set()", "X.add(len(X)); return len(X)"),
    "large table": ("X = [[0] * 300 for _ in range(300)]", "return count(X[200], 200)"),
    "large dict": ("X = dict.fromkeys(range(999), 0)", "return count(X, 500)"),
    "array": ("X = np.zeros((9, 9)).T[::2]", "return count(X, (1, 2))"),
    "array of objects": ("X = np.array([Thing()])", "return bump(X[0])"),
    "nonlocal": (
        "def make(n=0):\n def f():\n  nonlocal n; n += 1; return n\n return f\nf = make()",
        "return f()",
    ),
    "rect": ("X = pygame.Rect(0, 0, 1, 1)", "X.x += 1; return X.x"),
    "own rect": ("class C(pygame.Rect): pass\nX = C(0, 0, 1, 1)", "X.x += 1; return X.x"),
    "vector": ("X = [pygame.Vector2()]", "X[0].x += 1; return X[0].x"),
    "colour": ("X = pygame.Color(0, 0, 0)", "X.g += 1; return X.g"),
    "bytes": ("X = bytearray(2)", "return count(X)"),
    "surface": (
        "X = pygame.Surface((4, 4))",
        "X.fill((X.get_at((0, 0)).r + 1, 0, 0)); return X.get_at((0, 0)).r",
    ),
    "dict of pictures": ("X = {}", "X[len(X)] = pygame.Surface((4, 4)); return len(X)"),
    "cached list": ("@functools.cache\ndef f(): return []", "return grow(f())"),
    "cached singleton": ("@functools.lru_cache(maxsize=1)\ndef f(): return Thing()", "return bump(f())"),
    "cached on import": ("@functools.cache\ndef f(): return []\nf()", "return grow(f())"),
    "cached with odd settings": (
        "class C(dict): __getattr__ = dict.__getitem__\nX = C(n=0)\n@functools.cache\ndef f(): return X.n",
        "count(X, 'n'); return f()",
    ),
    "cached side effect": ("L = []\n@functools.cache\ndef f(): grow(L)", "f(); return len(L)"),
    "cached draw": (
        "@functools.cache\ndef f(): return random.random()",
        "return f() in (random.seed(seed), random.random())",
    ),
}
IMPORTED_ANEW = {
    "slots": ("class C: __slots__ = ('n',)\nX = C(); X.n = 0", "return bump(X)"),
    "count": ("ids = itertools.count()", "return next(ids)"),
    "bound count": ("f = itertools.count().__next__", "return f()"),
    "cycle": ("X = itertools.cycle('abcdefgh')", "return next(X)"),
    "iterator": ("X = iter(range(9))", "return next(X)"),
    "generator": ("def g():\n yield 1\n yield 2\n yield 3\n yield 4\nX = g()", "return next(X)"),
    "Random": ("X = random.Random(5)", "return X.random()"),
    "Generator": ("X = np.random.default_rng(5)", "return X.random()"),
    "RandomState": ("X = np.random.RandomState(5)", "return X.normal()"),
    "queue": ("X = queue.Queue()", "X.put(1); return X.qsize()"),
    "growing array": ("X = array.array('i')", "return grow(X)"),
    "text stream": ("X = io.StringIO('abcdefgh')", "return X.read(1)"),
    "open file": ("X = open(__file__)", "return X.read(3)"),
    "font after quit": (
        "pygame.font.init(); F = pygame.font.Font(None, 9)",
        "size = F.size('a'); pygame.quit(); return size",
    ),
    "late import": ("", "import late; return grow(late.items)"),
}
UNCHANGED = {
    "constants": (
        "X = [(1, 'a'), {2: 3.0}, np.arange(9), pygame.Color('red'), re.compile('a')]",
        "return len(X)",
    ),
    "global generators": (
        "from random import randint\nfrom numpy.random import rand",
        "randint(0, 1); rand()",
    ),
    "inspected": ("import inspect\ndef f(a): pass", "inspect.signature(f)"),
    "logger": ("log = logging.getLogger('game')", "log.debug('hello')"),
    "path": ("P = pathlib.Path('a') / 'b'", "return str(P), hash(P), P.parts"),
    "font": ("pygame.font.init(); F = pygame.font.Font(None, 9)", "return F.size('a')"),
    "flags": ("class F(enum.Flag): A, B = 1, 2", "return (F.A | F.B).value"),
}
LOADED_ONCE = {
    "cache": ("@functools.cache\ndef f(name): return load([name])", "return f('a')"),
    "cache beside state": (
        "N, SIZE = [], 4\n@functools.lru_cache\ndef f(name): return load(pygame.Surface((SIZE, SIZE)))",
        "f('a'); return grow(N)",
    ),
}
UNSEEDED = {"unseeded": ("X = random.Random()", "return X.random()")}
EPISODES = 4


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """For each shape: what each episode returned, and how often it was imported and called `load`."""
    folder = tmp_path_factory.mktemp("shapes")
    shapes = PUT_BACK | IMPORTED_ANEW | UNCHANGED | LOADED_ONCE | UNSEEDED
    (folder / "late.py").write_text("items = []")
    for number, (held, episode) in enumerate(shapes.values()):
        (folder / f"shape{number}.py").write_text(f"{HEADER}{held}\ndef episode(seed):\n    {episode}\n")

    def play(count, episodes):
        import os
        import sys

        from balance import usercode
        from balance.isolation import snapshot
        from balance.isolation.leftovers import caches
        from balance.seeds import seed_globals

        for number in range(count):
            os.environ.update(IMPORTS="", LOADS="")
            usercode.import_file(Path(folder, f"shape{number}.py"))
            watcher, answers, restored = snapshot.ModuleSnapshot(), [], []
            for seed in range(episodes):
                restored.append(watcher.restore())
                seed_globals(seed)
                answers.append(sys.modules[f"shape{number}"].episode(seed))
            yield answers, len(os.environ["IMPORTS"]), len(os.environ["LOADS"]), any(restored)
            for name in (f"shape{number}", "late"):
                sys.modules.pop(name, None)
            caches.caches.clear()

    with child.closing():
        return dict(zip(shapes, child.stream(Workspace.of(), play, len(shapes), EPISODES), strict=True))


@pytest.mark.parametrize("shape", PUT_BACK | IMPORTED_ANEW | LOADED_ONCE)
def test_every_episode_starts_as_the_first_did(played, shape):
    answers = played[shape][0]
    assert answers == [answers[0]] * EPISODES


def test_ordinary_state_is_put_back_without_another_import(played):
    assert [shape for shape in PUT_BACK if played[shape][1] > 1] == []


def test_what_is_no_state_is_left_alone(played):
    assert [shape for shape in UNCHANGED if played[shape][1:] != (1, 0, False)] == []


def test_what_is_cached_is_loaded_once(played):
    assert [played[shape][1:3] for shape in LOADED_ONCE] == [(1, 1), (1, 1)]


def test_a_generator_without_a_seed_is_not_made_to_repeat_itself(played):
    assert len(set(played["unseeded"][0])) == EPISODES


def test_a_large_table_is_looked_at_seldom_and_a_late_change_is_owned_up_to(monkeypatch):
    monkeypatch.setattr(state, "_SLOW_SECONDS", 0)
    monkeypatch.setattr(state, "_SHARE_OF_TIME", 1e-12)
    table, foes = [0] * 9000, [0]
    watched = state.State(state.Ownership(frozenset(), frozenset()))
    watched.watch([table, foes])
    foes.append(1)
    assert [len(watched.changed(may_defer=True)) for _ in range(3)] == [1, 1, 1]
    table[5] = 1
    assert (len(watched.changed(may_defer=True)), watched.was_late) == (1, False)
    assert (len(watched.changed()), watched.was_late) == (2, True)
    assert len(watched.changed(may_defer=True)) == 2


@pytest.mark.long
@pytest.mark.parametrize(("held", "is_said"), [("iter(range(10**6))", True), ("[]", False)])
def test_a_game_that_must_be_imported_for_every_episode_is_told_so(toys, held, is_said):
    (toys / "counting.py").write_text(
        f"from closed_forms import Rope\nIDS = {held}\n"
        "class Counting(Rope):\n"
        "    def deal(self):\n"
        "        IDS.append(0) if type(IDS) is list else next(IDS)\n"
        "        return super().deal()\n"
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        balance.sweep(f"{toys}/counting.py:Counting", {"wind": 0.2}, agents="random", episodes=2)
    assert any("imported again for every episode" in str(each.message) for each in caught) == is_said
