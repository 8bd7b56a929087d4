"""What the spec of every kind of study has."""

from pydantic import Field

from balance import files
from balance.seeds import MAX_EPISODES, MAX_SEED

FORMAT_VERSION = 1


class StudySpec(files.Spec):
    format_version: int = FORMAT_VERSION
    kind: str = "benchmark"
    title: str = ""
    settings: str = "tuned"
    steps: int | None = Field(None, ge=1)
    episodes: int = Field(100, ge=2, le=MAX_EPISODES)
    max_steps: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, le=MAX_SEED)
