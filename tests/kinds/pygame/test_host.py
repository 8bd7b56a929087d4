"""A script runs on the game's time, follows its seed, and leaves nothing behind."""

import random
from pathlib import Path

import pygame
import pytest

TIMED = 'score = "measured"\nover = "frames == 61"'


@pytest.mark.parametrize(
    ("setup", "frame", "tick", "expected"),
    [
        ("began = time.time()", "measured = time.time() - began", "clock.tick(30)", 60 * 0.033),
        ("began = time.perf_counter()", "measured = time.perf_counter() - began", "time.sleep(0.05)", 3),
        ("", "measured = pygame.time.get_ticks() / 1000", "pygame.time.delay(100)", 6),
        ("", "", "measured += clock.tick(20) / 1000", 3),
        (
            "from datetime import datetime\nbegan = datetime.now()",
            "measured = (datetime.now() - began).total_seconds()",
            "clock.tick(60)",
            60 * 0.016,
        ),
    ],
)
def test_every_clock_gives_the_games_time(loaded, setup, frame, tick, expected):
    script = loaded(spec=TIMED, setup=f"measured = 0\n{setup}", frame=frame, tick=tick)
    assert script.score() == pytest.approx(expected, abs=0.002)


def test_a_timer_fires_by_the_games_time(loaded):
    top, event = "pygame.time.set_timer(pygame.USEREVENT, 200)", "score += event.type == pygame.USEREVENT"
    assert loaded(top=top, event=event, gain="pass").score({"LIFETIME": 635}) == 50


def test_asyncio_runs_on_the_games_time(loaded, write_game):
    path = Path(write_game(top="import asyncio", tick="await asyncio.sleep(0.1)", main="asyncio.run(play())"))
    path.write_text(path.read_text().replace("def play", "async def play"))
    score, seconds, _ = loaded("game.py").play()
    assert (score, seconds) == (9, pytest.approx(9.4, abs=0.11))


def test_random_numbers_are_those_of_the_seed(loaded):
    script = loaded(gain="score += random.randrange(1000)")
    for seed in range(3):
        draws = random.Random(seed)
        draws.randrange(280)
        assert script.score(seed=seed) == sum(draws.randrange(1000) for _ in range(9))


def test_a_game_that_seeds_itself_from_the_system_still_follows_the_seed(loaded):
    script = loaded(top="random.seed()", gain="score += random.randrange(1000) + os.urandom(1)[0]")
    assert script.score(seed=1) == script.score(seed=1) != script.score(seed=2)


def test_sound_and_fonts_cannot_fail_and_pictures_load_from_the_games_folder(loaded, write_game, monkeypatch):
    Path("game").mkdir()
    monkeypatch.chdir("game")
    pygame.image.save(pygame.Surface((7, 3)), "coin.png")
    top = "pygame.mixer.music.load('none.mid')\nding = pygame.mixer.Sound('none.wav')\n"
    top += "font = pygame.font.Font('none.ttf', 9)\ncoin = pygame.image.load('coin.png').convert_alpha()"
    write_game(top=top, gain="ding.play()\nscore += coin.get_width()")
    monkeypatch.chdir("..")
    assert loaded("game/game.py").score() == 63


WRITERS = {
    "open": "open('best.txt', 'a').write('x')\npay = os.path.getsize('best.txt')",
    "replace": "open('new', 'w').write(open('best.txt').read() + 'x')\nos.replace('new', 'best.txt')\n"
    "pay = len(open('best.txt').read())",
    "folder": "from pathlib import Path\nos.makedirs('saves/old', exist_ok=True)\n"
    "Path('saves/old', str(len(os.listdir('saves/old')))).touch()\npay = 1 + len(os.listdir('saves/old'))",
    "sqlite": "import sqlite3\ndb = sqlite3.connect('best.db', isolation_level=None)\n"
    "db.execute('create table if not exists t (x)')\ndb.execute('insert into t values (1)')\n"
    "pay = 1 + db.execute('select count(*) from t').fetchone()[0]",
}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_a_game_writes_reaches_neither_the_users_files_nor_the_next_episode(loaded, writer):
    Path("best.txt").write_text("x")
    script = loaded(top=WRITERS[writer], gain="score += pay")
    assert [script.score(), script.score()] == [18, 18]
    assert {path.name for path in Path().iterdir()} == {"best.txt", "game.py"}
    assert Path("best.txt").read_text() == "x"


def test_a_game_that_reads_its_window_back_is_really_drawn(loaded):
    assert loaded(gain="score += screen.get_at(player.center).g").score() == 9 * 255


def test_the_agent_sees_things_from_the_avatar_with_their_velocities(loaded):
    from balance.isolation import child

    script = loaded(setup="rock.x = 40")

    def view(game):
        with game.make({}) as env:
            env.reset(seed=0)
            for _ in range(5):
                env.step(game.actions.names.index("right"))
            return env.view

    seen = child.call(script.game.workspace, view, script.game)
    assert seen.avatar[:6] == pytest.approx((150 + 2 * 20, 180, 10, 10, 2 / 0.016, 0))
    assert seen.listed(0).tolist() == [pytest.approx((45, 5 + 21, 5, 5, 0, 1 / 0.016))]


def test_pixels_are_the_fallback(loaded, write_game):
    path = Path(write_game(draw="pygame.surfarray.pixels3d(screen)[player.left : player.right, :9] = 255"))
    path.write_text(path.read_text().replace("pygame.draw.", "# "))
    score, _, seen = loaded("game.py").play()
    assert (score, seen.shape, seen[0, 32].tolist(), seen[30].max()) == (
        9,
        (64, 64, 3),
        [pytest.approx(255, abs=5)] * 3,
        0,
    )


def test_an_episode_is_the_same_whether_or_not_it_is_drawn(loaded):
    from balance.isolation import child

    top = "cloud = pygame.Surface((9, 9))"
    script = loaded(top=top, draw="screen.blit(cloud, (age, 9))\nsay(str(score))")

    def observations(game, render):
        with game.make({}, render) as env:
            return [env.reset(seed=3)[0].tolist(), *(env.step(step % 3)[0].tolist() for step in range(20))]

    skipped, drawn = (
        child.call(script.game.workspace, observations, script.game, on) for on in (False, True)
    )
    assert skipped == drawn


@pytest.mark.parametrize(
    "seeding",
    [
        "random.seed(time.perf_counter())",
        "random.seed(int(time.monotonic()))",
        "random.seed(time.time_ns() % 10**9)",
        "from datetime import datetime\nrandom.seed(datetime.now().microsecond)",
        "random.seed(time.strftime('%S'))",
        "now = pygame.time.get_ticks()\nrandom.seed(now)",
    ],
)
def test_a_game_that_seeds_itself_from_a_clock_follows_the_seed(loaded, seeding):
    script = loaded(spec=TIMED, top=f"{seeding}\nmeasured = random.random()")
    assert script.score(seed=1) == script.score(seed=1) != script.score(seed=2)


@pytest.mark.parametrize(
    "between", ["pass", "pygame.key.get_pressed()", "pygame.event.pump()", "pygame.time.delay(1)"]
)
def test_a_picture_that_is_shown_in_pieces_is_one_frame(loaded, between):
    pieces = (
        f"for x in range(12):\n    pygame.display.update(screen.fill('blue', (x, 0, 1, 1)))\n    {between}"
    )
    script = loaded(spec=TIMED, setup="measured = 0", draw=pieces, tick="clock.tick(50)\nmeasured += 1")
    assert script.game.step_seconds == pytest.approx(3 * 0.02)
    assert script.play()[:2] == (60, pytest.approx(59 * 0.02, abs=0.021))


def test_a_script_that_never_reads_events_goes_on_after_a_picture_in_pieces(loaded, write_game):
    path = Path(write_game(spec=TIMED, setup="measured = 7\nsay('a')\nsay('b')", tick="pass"))
    Path("game.py").write_text(Path("game.py").read_text().replace("pygame.event.get()", "[]"))
    assert loaded(str(path)).play()[:2] == (7, pytest.approx(1, abs=0.05))


def test_a_loop_that_only_flips_sees_time_pass(loaded):
    top = "while pygame.time.get_ticks() < 500:\n    pygame.display.flip()\n"
    script = loaded(spec=TIMED + '\nstart = ["wait 0.6"]', top=top + "measured = pygame.time.get_ticks()")
    assert script.score() == pytest.approx(500, abs=17)


def test_midi_music_lasts_as_its_tempo_says(loaded):
    header = b"MThd\0\0\0\6\0\0\0\1\0\x60"  # 96 ticks a beat
    track = (
        b"\0\x90\x3c\x40\x60\x3c\0" + b"\0\xff\x51\3\x03\xd0\x90" + b"\x81\x40\xff\x2f\0"
    )  # 0.5 s + 2 x 0.25 s
    Path("tune.mid").write_bytes(header + b"MTrk" + len(track).to_bytes(4) + track)
    top = "pygame.mixer.music.load('tune.mid')\npygame.mixer.music.play()"
    script = loaded(
        spec=TIMED,
        top=top,
        setup="measured = 0",
        frame="measured += pygame.mixer.music.get_busy()",
        tick="clock.tick(50)",
    )
    assert script.score() == 50


def test_an_empty_picture_and_a_scaled_window_that_is_resized(loaded):
    top = "screen = pygame.display.set_mode((300, 200), pygame.SCALED)\n"
    top += "pygame.Window.from_display_module().size = 900, 600"
    gain = "score += pygame.display.get_surface().get_width()"
    assert loaded(top=top, gain=gain, draw="screen.blit(pygame.Surface((0, 5)), (9, 9))").score() == 9 * 300
