"""The fields of an episode's record that count how often each option, such as a card, was chosen."""

COUNTS = (  # for each option
    "offered",  # decisions at which it was legal beside others
    "taken",  # those at which it was chosen
    "by_chance",  # how many of them random play would have chosen it at
    "forced",  # decisions at which nothing else was legal
    "stretches",  # unbroken runs of decisions at which it was offered, such as a turn with it in hand
    "used_stretches",  # those in which it was chosen at all
)
HALFWAY = "choices.halfway"  # the score that search expected at its middle decision
STARTER = "choices.starter"  # the seat that moved first, from 0; NaN if several moved at once


def field(count: str, option: int) -> str:
    """Return the name of the record field for one count of one option, such as "choices.taken.3"."""
    return f"choices.{count}.{option}"
