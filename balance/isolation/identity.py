"""What tells one version of the user's code from another."""

import hashlib
from pathlib import Path
from types import ModuleType

import gymnasium
import numpy as np

from balance import usercode


def code_digest(homes: list[ModuleType], extra: bytes = b"") -> str:
    """A digest of the user's loaded code, of the packages that `homes` belong to, and of `extra`.

    Call it in the child process, once the game has been imported and made.
    """
    digest = hashlib.sha256(f"{gymnasium.__version__} {np.__version__}".encode())
    modules = (*homes, *usercode.package_modules(homes), *usercode.users_modules())
    paths = {getattr(module, "__file__", None) for module in modules}
    for content in sorted(Path(path).read_bytes() for path in paths if path and Path(path).is_file()):
        digest.update(content)
    digest.update(extra)
    return digest.hexdigest()[:16]
