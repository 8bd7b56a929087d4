"""Finding and playing a shop, against the variables of games that are known to have one."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from balance.errors import InputError
from balance.isolation import child
from balance.understanding.shop import traffic

PRICES = {"bolt": 40, "cannon": 90, "sniper": 150, "mine": 60}
UPGRADES = {f"{name} upgrade": 50 for name in ("bolt", "cannon", "sniper")}
CLICK = "                game.click(event.pos)\n"
DRAGS = {
    CLICK: """                game.chosen = ""
                if event.pos[1] > 400:
                    game.click(event.pos)
            elif event.type == pygame.MOUSEBUTTONUP and event.button == 1 and game.chosen:
                game.click(event.pos)
""",
}
KEYS = {
    "class Creep:": "KEYS = [pygame.K_1, pygame.K_2, pygame.K_3, pygame.K_4]\nclass Creep:",
    "self.chosen = name if button.collidepoint(place) else self.chosen": "pass",
    CLICK: CLICK
    + """            elif event.type == pygame.KEYDOWN and event.key in KEYS:
                game.chosen = list(TOWERS)[KEYS.index(event.key)]
""",
}
MENU_AT_THE_SITE = {
    CLICK: """                picked = [name for name, box in menu.items() if box.collidepoint(event.pos)]
                menu = {}
                if picked or event.pos[1] > 400:
                    game.chosen = (picked or [game.chosen])[0]
                    game.click(site if picked else event.pos)
                else:
                    site = event.pos
                    first = pygame.Rect(site[0] - 60, site[1] - 45, 26, 26)
                    menu = {name: first.move(30 * at, 0) for at, name in enumerate(TOWERS)}
""",
    "    game = Game()\n": "    game, menu = Game(), {}\n",
    "        game.draw(screen, font)\n": """        game.draw(screen, font)
        for box in menu.values():
            pygame.draw.rect(screen, "black", box)
""",
}


@pytest.fixture
def towers(root, understood):
    def load(edits=(), spec=""):
        shutil.copytree(root / "games/towers", ".", dirs_exist_ok=True)
        source = Path("towers.py").read_text()
        for old, new in dict(edits).items():
            assert source.count(old) == 1
            source = source.replace(old, new)
        Path("towers.py").write_text(source)
        Path("towers.toml").write_text(f'script = "towers.py"\n{spec}')
        return understood("towers.toml")

    return load


def built(game, action, values=(), steps=8):
    """The game's own list of towers and its gold, after choosing an action whenever it is legal."""

    def play(game):
        with game.make(game.checked(dict(values))) as env:
            episode = game.begin(env, 0, steps)
            legal, chosen = episode.seat(0).legal, game.actions.names.index(action)
            while episode.is_running:
                episode.step(chosen if legal()[chosen] else 0)
            own = env.session.run.frame.variables["main.game"]
            return [(tower.name, tower.box.center) for tower in own.towers], own.gold, own.wave

    return child.call(game.workspace, play, game)


@pytest.mark.long
@pytest.mark.parametrize(
    "edits", [{}, DRAGS, KEYS, MENU_AT_THE_SITE], ids=["clicks", "drags", "keys", "menu"]
)
def test_each_option_has_the_games_own_name_and_price_and_buys_that_tower(towers, edits):
    script = towers(edits)
    assert {option.name: option.price for option in script.rules.shop.options} == PRICES | UPGRADES
    for name in ("bolt", "cannon"):
        bought, gold, _ = built(script.game, f"{name} by the path", {"BOUNTY": 0})
        assert [each for each, _ in bought] == [name] * (120 // PRICES[name]) and gold == 120 % PRICES[name]


@pytest.mark.long
def test_a_sweep_a_ban_and_the_waves_reach_the_game(towers):
    game = towers().game
    bought, gold, _ = built(game, "bolt by the path", {"START_GOLD": 250, "BOUNTY": 0}, 12)
    assert (len(bought), gold) == (6, 10)
    assert all(140 <= x <= 540 and 120 < y < 320 for _, (x, y) in bought[:2])  # between two stretches of road
    assert built(game, "bolt by the path", {"ban": "bolt"})[:2] == ([], 120)
    assert built(game, "bolt by the path", steps=150)[2] > 2


@pytest.mark.long
def test_a_spec_gives_the_options_or_turns_the_shop_off(towers):
    options = 'options.gun = ["click 185 440", "click site"]\nupgrades.gun = ["right click site"]'
    assert list(towers(spec=options).game.actions.options) == ["gun", "gun upgrade"]
    assert towers(spec='actions = ["click 300 160"]').game.actions.names == ("nothing", "click 300 160")
    with pytest.raises(InputError, match=r"None of the `options`.*money ="):
        towers(spec='options.gun = ["right click site"]')


@pytest.mark.long
def test_paying_for_shots_is_no_shop(understood):
    shot = (
        "if event.type == pygame.MOUSEBUTTONDOWN:\n    money -= 5\n    score += rock.collidepoint(event.pos)"
    )
    shown = 'screen.blit(font.render(f"Money {money}", True, "white"), (0, 0))'
    assert understood(setup="money = 100", steer="", event=shot, draw=shown).rules.shop is None


def test_placings_cover_each_lane_before_any_twice():
    lanes = [(("", ""), complex(x, y), -1 + 0j) for y in (100, 300, 500) for x in range(100, 800, 20)]
    rows = np.array(traffic.summed(lanes, 800))
    free, taken = [complex(x, y) for y in (100, 200, 300, 500) for x in (60, 400, 760)], []
    for _ in range(3):
        worth = traffic.worth(traffic.IN_LINE, np.array(free), rows, np.array(taken), 800)
        taken.append(free.pop(worth.argmax()))
    assert set(taken) == {60 + 100j, 60 + 300j, 60 + 500j}
    assert free[traffic.worth(traffic.AT_BACK, np.array(free), rows, np.array([]), 800).argmax()] == 60 + 200j
