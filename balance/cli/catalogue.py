"""The commands for describing games and their levels, and writing a game's spec."""

import math
from typing import Any

from balance import api
from balance.cli import asking
from balance.cli.command import command, typed_value
from balance.cli.flags import Flag, Positional
from balance.cli.output import print_lines, print_table


@command(game=Positional("[GAME]"))
def games(descriptions: list[Any]) -> None:
    """List the games, or one game's parameters. A program is also checked against the protocol.

    \b
    Example:
      balance games flappy
    """
    from balance.kinds import hosted
    from balance.params import show

    if typed_value("game"):
        _print_game(*descriptions)
        return
    rows = []
    for game in descriptions:
        presets = game["presets"]
        ladders = {name: [show(preset[name]) for preset in presets.values()] for name in presets["normal"]}
        ladder_text = ", ".join(f"{name} {' / '.join(values)}" for name, values in ladders.items())
        rows.append([game["name"], ladder_text, game["summary"]])
    print_table(["game", "Easy / Normal / Hard", "about"], rows, left=(0, 1, 2))
    print_lines("", "Seen as pixels: any of those as NAME-pixels, and")
    print_lines(*(f"{name}: {summary}" for name, summary in hosted.summaries().items()), "")
    print_lines("For a game's parameters: balance games NAME. Yours too: balance games FILE.py")


def _print_game(game: Any) -> None:
    from balance.params import show

    print_lines(f"{game['name']}: {game['summary']}".removesuffix(": "), "")
    rows = [[p["name"], show(p["default"]), p["unit"], _bounds(p), p["help"]] for p in game["params"]]
    print_table(["parameter", "Normal", "unit", "bounds", "meaning"], rows, left=(0, 2, 3, 4))
    print_lines("", f"Score: {game['score']}, in at most {game['max_steps']:,} steps")
    for name, values in game["presets"].items():
        print_lines(f"{name.capitalize()}: " + ", ".join(f"{key} {show(values[key])}" for key in values))
    if game["actions"]:
        print_lines("Actions: " + ", ".join(f"{at} {name}" for at, name in enumerate(game["actions"])))
    for label, key in (("Agents", "agents"), ("Reward recipes", "recipes"), ("Reward terms", "terms")):
        print_lines(f"{label}: {', '.join(game[key])}")
    if game["checks"]:
        print_lines("", "It follows the protocol:", *(f"  {check}" for check in game["checks"]))
    _print_questions(game["questions"], typed_value("game"))


def _print_questions(open_questions: list[Any], reference: str) -> None:
    if open_questions:
        from balance.unedited import questions

        lines = [*questions.in_words(open_questions), questions.how_to_answer(reference)]
        print_lines("", "No agent plays until this is answered:", *lines)


def _bounds(param: Any) -> str:
    low, high = (f"{param[end]:.10g}" if math.isfinite(param[end]) else "any" for end in ("low", "high"))
    return ", ".join(param["choices"]) if low == high == "any" else f"{low} to {high}"


@command(
    game=Positional("FILE|SPEC|LANGUAGE"),
    out=Flag("FILE.toml", "The spec to write. [default: the game's name]"),
)
def init(result: Any) -> None:
    """Write a spec for your game.

    A pygame script is played briefly, and each guess about it can be corrected in the spec. A page
    shows what was understood, and asks what is unsure. Given a spec, it writes that page again. For
    javascript, lua or csharp, or a file in one of them, it writes the one file that the game must include.

    \b
    Examples:
      balance init games/breakout/breakout.py
      balance init games/breakout/breakout.py --play
      balance init javascript --out mine/game.toml
    """
    if result["page"] is None:
        from balance.command_line import command_line

        print_lines(f"Spec: {result['spec']}", *(f"Also written: {path}" for path in result["files"]), "")
        print_lines(*result["guesses"].values(), f"To check it: {command_line('games')} {result['spec']}")
        return
    _print_understood(result)
    if (
        result["questions"]
        and asking.has_person()
        and asking.ask(str(result["spec"]), result["questions"])[0]
    ):
        from balance.cli.terminal import showing_progress

        with showing_progress():
            result = api.init(result["spec"])
        print_lines("")
        _print_understood(result)


def _print_understood(result: Any) -> None:
    if guesses := [f"  {guess[0].upper()}{guess[1:]}." for guess in result["guesses"].values()]:
        print_lines("Guessed:", *guesses, "")
    if result["params"]:
        print_lines(f"Likely parameters: {', '.join(result['params'])}", "")
    labels = {"spec": "Spec", "recording": "Recording", "picture": "What the agent sees"}
    labels |= {"page": "What was understood"}
    print_lines(*(f"{label}: {result[key]}" for key, label in labels.items() if result[key]))
    _print_questions(result["questions"], str(result["spec"]))


@command(
    failed=lambda checked: any(level["solvable"] is False for level in checked),
    levels=Positional("[LEVEL]...", repeatable=True),
    game="A built-in game that has levels.",
    out=Flag("FILE.csv", "Also write their patterns, for `balance curriculum`."),
)
def levels(checked: list[Any]) -> None:
    """Check levels, and in a puzzle find their shortest solutions.

    A LEVEL is a built-in one, a group of them, a .txt file or a folder; with none, all that are built in.
    Exits with 1 if one cannot be solved.

    \b
    Examples:
      balance levels --game chips first maze
      balance levels --game platformer training --out scenes.csv
    """
    columns = {
        "level": [level["name"] for level in checked],
        "group": [level["group"] for level in checked],
        "size": [f"{level['width']}x{level['height']}" for level in checked],
        "patterns": [", ".join(level["patterns"]) for level in checked],
        "shortest solution, alone": [_solution(level) for level in checked],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    print_table(list(shown), list(zip(*shown.values(), strict=True)), left=range(len(shown)))
    if any(level["solvable"] is None for level in checked):
        print_lines("", "This game has no exact search. To see whether a level can be finished, sweep it.")


def _solution(level: Any) -> str:
    if level["solvable"]:
        return f"{len(level['solution'])} moves: {level['solution']}"
    return "" if level["solvable"] is None else "none"
