"""The private copy of a user's files that their code runs in. docs/your-files.md says what it promises.

A `Workspace` reads each file once, so that all of a command's processes see one version of it. Each process
lays those files out as a `Copy`, and undoes there what an episode writes. Paths are strings in this package,
because pathlib is too slow to run on every `open`.
"""

from balance.workspace.current import inside, outside
from balance.workspace.workspace import Workspace

__all__ = ["Workspace", "inside", "outside"]
