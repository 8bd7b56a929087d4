"""The arguments of a review."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from balance.agents.agent import PANEL
from balance.analysis.targets import as_texts
from balance.params import join_values
from balance.planning.request import Name, Names, Request


class ReviewRequest(Request):
    """The arguments of `balance review`."""

    command = "review"
    pools_agents = True
    agents: Names = Field([PANEL])
    players: Names = Field([])  # if none, all the presets that the game allows
    params: dict[str, Any] = Field({})
    targets: Annotated[list[str], BeforeValidator(as_texts)] = Field([])
    episodes: int | None = None
    win_score: float | None = Field(None, allow_inf_nan=True)
    fine_tune: bool = False
    out: Name | None = None

    def repeat_command(self, episodes: int | None) -> str:
        """Return the command line for this review, with the given number of episodes."""
        spans = {name: _as_text(span) for name, span in self.params.items()}
        return self.command_line(params=spans, episodes=episodes, seed=self.seed)


def _as_text(span: Any) -> str:
    """Format a range or a list of names as text for `--param`, such as "75:300" or "mage,knight"."""
    if isinstance(span, str):
        return span
    is_range = len(span) == 2 and not all(isinstance(item, str) and item[:1].isalpha() for item in span)
    return ":".join(map(str, span)) if is_range else join_values(span)
