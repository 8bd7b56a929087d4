"""Every flag, declared once, under the name of the argument that it fills in `balance.api`."""

from typing import NamedTuple


class Flag(NamedTuple):
    """The declaration of a command-line flag. Its default comes from the signature of the API function."""

    metavar: str  # empty for a switch; two words make a repeatable flag that fills a dict
    help: str = ""
    type: type = str
    repeatable: bool = False
    spelling: str | None = None  # where it is not the argument's name


class Positional(NamedTuple):
    """An argument that is typed without a flag."""

    metavar: str
    repeatable: bool = False


PLAYERS = "perfect, expert, casual, novice, or a .toml file of limits."
SCRIPTED_OPPONENT = "In a game for two, who plays p2. [default: scripted]"

# Where a flag has no help here, each command gives its own.
FLAGS = {
    "actions": Flag("KIND", "deterministic, sampled, or auto (default): whichever plays better."),
    "agent": Flag("A", "Who plays, as in `balance sweep`. [default: auto]"),
    "agents": Flag("A", repeatable=True, spelling="--agent"),
    "algo": Flag("A", "ppo (default), a2c, trpo, rppo or dqn."),
    "allow_inconclusive": Flag("", "Exit with 0 unless a check fails outright."),
    "allow_pickle": Flag("", "Let an SB3 .zip run its pickled code. Only if you trust the file."),
    "attempts": Flag("N", "Attempts that each interval is for. [default: as at a typical known level]", int),
    "checkpoints": Flag("N", "Also keep N agents from along the way, in DIR/checkpoints.", int),
    "clusters": Flag("N", "How many clusters of similar scenes. [default: from their number]", int),
    "episodes": Flag("N", type=int),
    "fine_tune": Flag("", "Where the agent collapses, see whether practice cures it."),
    "format": Flag("KIND", "round-robin (default), double-elimination or challenge."),
    "fresh": Flag("", "Play everything again, whatever is stored."),
    "game": Flag("GAME", "A built-in game, a pygame FILE.py, gym:ID, FILE.py:CLASS or SPEC.toml."),
    "host": Flag("ADDRESS", "Where to listen. [default: 127.0.0.1, which is this machine alone]"),
    "junit": Flag("FILE.xml", "Also write the verdicts as JUnit XML."),
    "ladder": Flag("FILE.json", "Where Elo is kept. [default: runs/GAME-ladder.json]"),
    "level_file": Flag("FILE.csv", "The values of the levels that a playtest of wins names."),
    "levels": Flag("N", "How many levels to divide the scenes among.", int),
    "markdown": Flag("FILE.md", "Also write the verdicts as a Markdown table."),
    "match_seconds": Flag("N", "Time limit of the validation match. [default: 30]", float),
    "max_steps": Flag("N", "Stop an episode here. [default: the game's cap]", int),
    "memory": Flag("MB", "Limit of an entrant's process. [default: 2000]", int),
    "metric": Flag("NAME", "Draw this number of each episode, such as steps or info.KEY, and not the score."),
    "minutes": Flag("N", "Time to train an agent, if one is needed. [default: 5 for your own game]", float),
    "new_password": Flag("NAME", "Print a new password for this account, and stop."),
    "objective": Flag("KIND"),
    "opponent": Flag("A", "In a game for several, who plays the others. [default: the first agent]"),
    "out": Flag("FILE", "Also write a .html, .png, .svg or .csv report."),
    "params": Flag("NAME VALUES", spelling="--param"),
    "path": Flag("PATH", "Evaluation path: compiled (default for built-in games) or general."),
    "play": Flag("", "First play one game yourself, in a window, to show how it is played."),
    "player": Flag("P", f"{PLAYERS} [default: perfect]"),
    "players": Flag("P", f"{PLAYERS} Repeatable. [default: perfect]", repeatable=True, spelling="--player"),
    "playtests": Flag("FILE.csv", "People's scores to draw too.", repeatable=True, spelling="--playtest"),
    "population": Flag("FILE.toml", "What `balance calibrate` fitted to attempts and wins."),
    "port": Flag("N", "[default: 8000]", int),
    "prune": Flag("", "Stop trials that fall behind. [default: prune]", spelling="--prune/--no-prune"),
    "ray_address": Flag("ADDRESS", "Play on a running Ray cluster: HOST:PORT or auto."),
    "recipe": Flag("R", "Reward recipe: one of the game's, or a .toml file."),
    "sampler": Flag("KIND", "sobol (default) or lhs."),
    "samples": Flag("N", "Play N points in place of a grid; VALUES may be LOW:HIGH.", int),
    "sandbox": Flag("", "Run each bot with no network and no files, under bubblewrap. For strangers' code."),
    "score": Flag("KEY", "In pygame, a variable or seconds. In Gymnasium, return, steps or info.KEY."),
    "seconds": Flag("N", "Game time to show. [default: all; 15 for a GIF]", float),
    "seed": Flag("S", "Chooses the episodes' seeds. [default: 0]", int),
    "set": Flag("NAME VALUE", "Hold a parameter at a value."),
    "settings": Flag("NAME", "tuned (default), sb3, thesis, or a .toml file."),
    "shipped": Flag("", "In a benchmark, use the shipped agents, and train nothing."),
    "speed": Flag("X", "Times the game's true speed.", float),
    "start": Flag("SECONDS", "Skip to here; if negative, from the end.", float),
    "steps": Flag("N", "Most steps to train for. [default: from the settings]", int),
    "targets": Flag("METRIC=VALUE", repeatable=True, spelling="--target"),
    "terms": Flag("FILE.py", "Your own reward terms, for the recipe to weight."),
    "tester": Flag("NAME"),
    "timeout": Flag("SECONDS", "A step of your own game that takes longer has hung. [default: 5]", float),
    "trials": Flag("N", "Trials in all; raise it to continue. [default: 30; 100 with --target]", int),
    "url": Flag("URL", "The site's public address, if behind a proxy: https://league.example.org."),
    "vary": Flag("WHAT", "hyperparameters (default) or rewards. Repeatable.", repeatable=True),
    "win_score": Flag("N", "A game that reaches this score counts as won.", float),
    "workers": Flag("N", "1 stays in this process; more uses Ray. [default: what is quickest]", int),
}
