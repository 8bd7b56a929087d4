"""Importing a Python file that the user named on purpose."""

import hashlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from balance.errors import InputError, shorten


def import_file(path: Path) -> ModuleType:
    """The module in `path`, which may import its siblings as it would when run from its folder."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    path = path.resolve()
    # Named after its content, so that an edited file is read again and shadows no installed module.
    name = "_balance_user_" + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file. Give one that ends in .py.")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise InputError(
            f"Importing {path} failed with {shorten(repr(error), 200)}. Fix the file."
        ) from error
    return module
