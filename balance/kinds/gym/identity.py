"""The digest that tells one version of a Gymnasium game's code from another."""

import hashlib
from pathlib import Path
from types import ModuleType

import gymnasium
import numpy as np

from balance import usercode


def code_digest(homes: list[ModuleType], extra: bytes = b"") -> str:
    """Return a digest of the user's loaded modules, the packages of the modules `homes`, and `extra`.

    Call it in the child process, once the game has been imported and built.
    """
    digest = hashlib.sha256(f"{gymnasium.__version__} {np.__version__}".encode())
    modules = (*homes, *usercode.package_modules(homes), *usercode.users_modules())
    paths = {getattr(module, "__file__", None) for module in modules}
    for content in sorted(Path(path).read_bytes() for path in paths if path and Path(path).is_file()):
        digest.update(content)
    digest.update(extra)
    return digest.hexdigest()[:16]
