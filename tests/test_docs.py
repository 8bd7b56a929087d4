"""The documented commands run, in small form, and the links lead somewhere."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import shortcuts
import tomli_w

from balance.cli.main import cli as group

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# A later flag takes the place of an earlier one.
SMALLER = {
    "sweep": "--episodes 2 --max-steps 20 --workers 1",
    "review": "--episodes 10 --max-steps 20 --workers 1",
    "solve": "--episodes 50 --max-steps 20 --workers 1",
    "calibrate": "--max-steps 500 --workers 1",
    "predict": "--workers 1",
    "train": "--steps 1 --workers 1",
    "tune": "--trials 2 --episodes 4 --workers 1",
    "tournament": "--episodes 2 --workers 1 --out t.csv",
    "watch": "--seconds 0.2 --out w.gif",
    "check": "--workers 1",
    "study": "--workers 1",
}
SMALLER_SPEC = {"episodes": 4, "steps": 1000, "trials": 2, "levels": 2}
# A window and a site, which have tests of their own; a study's winner, which test_tune uses; and stand-ins.
NOT_RUN = (
    "balance play",
    ".toml --play",
    "balance serve",
    "--sandbox",
    "runs/tune-",
    "my_package",
    "mygame.py",
)
# Their commands train many agents, or search. Each kind also runs, from other files, in a test of its own.
SLOW = ("turns.md", "appearance.md", "thesis.md", "tuning.md", "review.md")


def commands_in(text):
    joined = re.sub(r"\\\n\s*", " ", text)
    return [shlex.split(line, comments=True)[1:] for line in re.findall(r"^\s*(balance \w.*)$", joined, re.M)]


def shell_blocks(page):
    return "\n".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.S))


def test_every_example_in_the_manual_and_the_help_parses():
    texts = [*map(shell_blocks, PAGES), *(command.help for command in group.commands.values())]
    examples = [words for text in texts for words in commands_in(text)]
    assert {name for name, *_ in examples} == set(group.commands)
    for name, *words in examples:
        group.commands[name].make_context(name, words)


def lay_out(page):
    """The example folders, made small, and each file that the page gives after a `# name` or `; name`."""
    for name in ("envs", "games", "studies", "sweeps"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree("games/breakout", ".", dirs_exist_ok=True)
    for path in [*Path("studies").glob("*.toml"), *Path("sweeps").glob("*-checks.toml")]:
        spec = tomllib.loads(path.read_text(encoding="utf-8"))
        spec |= {key: value for key, value in SMALLER_SPEC.items() if key in spec}
        if spec.get("kind") or "seeds" in spec:
            spec |= {"steps": 1, "max_steps": 20, "episodes": 2}
        if "seeds" in spec:
            spec["seeds"] = [0] if isinstance(spec["seeds"], list) else {"ppo": [0], "a2c": [0]}
        path.write_text(tomli_w.dumps(spec), encoding="utf-8")
    for text, name in re.findall(
        r"```\w+\n((?:[#;]|//) (\S+\.\w+)\n.*?)```", page.read_text(encoding="utf-8"), re.S
    ):
        Path(name).write_text(text, encoding="utf-8")
    Path("runs").mkdir()
    Path("runs/flappy-playtest.csv").write_text("gap,score\n" + "150,0\n150,1\n200,0\n200,2\n" * 3)


def smaller(name, words):
    more = SMALLER.get(name, "").split()
    game = words[words.index("--game") + 1] if "--game" in words else ""
    if name in ("sweep", "review") and "--agent" not in words and re.search(r"[.:]|pixels|doom", game):
        more += ["--agent", "random"] if "--fine-tune" not in words else []
    if name == "review" and game.endswith(".py"):  # a limited player would first practise in every cell
        more += ["--player", "perfect"]
    more += ["--set", "time_limit", "1"] * (name == "tournament" and game == "brawl")
    if name == "tune" and "--game" in words and "--target" not in words:
        more += ["--steps", "1000"]
    more += ["--steps", "33000"] * ("--checkpoints" in words)
    return more + ["--samples", "4"] * ("--samples" in words)


def leave_out_trials(monkeypatch):
    """What takes long however few episodes are asked for, and has tests of its own."""
    shortcuts.skip_advice(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    shortcuts.validate_only_bots(monkeypatch)
    shortcuts.limit_sensitivity(monkeypatch, 4)
    monkeypatch.setattr("balance.studies.review.influence._STEPS", {"compiled": 1, "general": 1})
    monkeypatch.setattr("balance.studies.review.influence._SCREENING_GAMES", 1)
    monkeypatch.setattr("balance.studies.population.simulation._USUAL_MOST", 24)


def examples_to_run(page):
    examples = commands_in(shell_blocks(page))
    return [words for words in examples if not any(mark in " ".join(["balance", *words]) for mark in NOT_RUN)]


def first_example(name):
    """The page and the words of a command's first example, among those that run by default."""
    pages = (page for page in PAGES if page.name not in SLOW)
    return next((page, words) for page in pages for first, *words in examples_to_run(page) if first == name)


def runs_of_pages():
    """By default only each command's first example runs whole. With `-m slow`, every example does."""
    for page in filter(examples_to_run, PAGES):
        if page.name not in SLOW:
            yield pytest.param(page, False, id=page.name)
        yield pytest.param(page, True, id=f"{page.name}-whole", marks=pytest.mark.slow)


@pytest.mark.long
@pytest.mark.parametrize(("page", "is_whole"), list(runs_of_pages()))
def test_a_pages_commands_run_in_small_form(cli, page, is_whole, need_program):
    if page.name == "programs.md":
        need_program("node")
    lay_out(page)
    for name, *words in examples_to_run(page):
        with pytest.MonkeyPatch.context() as patch:
            if not is_whole and (page, words) != first_example(name):
                leave_out_trials(patch)
                if "--player" in words:  # who practises at every value of a user's game
                    words = [re.sub(r":x2$", ":x16", word) for word in words]
            outcome = cli(name, *words, *smaller(name, words))
        may_say_no = name in ("solve", "check", "diff", "tune", "levels")
        assert outcome.code in (0, 1 * may_say_no), (name, words, outcome.err)
        assert outcome.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
