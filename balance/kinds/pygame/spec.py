"""Finding the pygame script that `--game` names: a file, a folder, a module, or a TOML spec."""

import re
import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from balance import files, kinds
from balance.errors import InputError
from balance.hosts.spec import Project, read_spec

_ENTRY_FILES = ("__main__.py", "main.py")


@dataclass(frozen=True, kw_only=True)
class Script(Project):
    """Where a user's pygame script is on disk, with the settings from its TOML spec, if it has one."""

    package: str = ""  # that holds it, if it is run as `python -m` would run it


def recognises(reference: str) -> bool:
    """Whether `--game` names a script. None of the user's code is run."""
    path = Path(reference.strip()).expanduser()
    if path.suffix.lower() == ".toml":
        return path.is_file() and "script" in map(str.casefold, files.read_toml(path))
    if path.suffix.lower() in (".py", ".pyw"):
        return True
    if not reference.strip() or reference.strip().casefold() in kinds.names():
        return False
    return bool(_entry_in(path) or _find_module(reference.strip(), Path.cwd()))


def read(reference: str, score: str | None) -> Script:
    """Locate the script that `--game` names and read its TOML spec, if any, without running user code."""
    spec, folder = read_spec(reference)
    path = folder / Path(spec.script).expanduser()
    is_file = path.suffix.lower() in (".py", ".pyw")
    path = path if is_file else _entry_in(path) or _find_module(spec.script, folder) or path
    if not path.is_file():
        raise InputError(f"There is no file {spec.script}. Check the path.")
    path = path.resolve()
    root = path.parent
    package: list[str] = []
    is_relative = bool(re.search(r"^from \.", path.read_text("utf-8", "replace"), re.MULTILINE))
    if not is_file or is_relative:
        while (root / "__init__.py").is_file() or (
            not package and (is_relative or path.name == "__main__.py")
        ):
            root, package = root.parent, [root.name, *package]
    name = path.parent.name if path.name in _ENTRY_FILES else path.stem
    entry = path.relative_to(root).as_posix()
    return Script(
        reference=reference,
        score=score,
        name=name,
        spec=spec,
        spec_folder=folder,
        root=root,
        entry=entry,
        package=".".join(package),
    )


def _entry_in(folder: Path) -> Path | None:
    try:
        return next((folder / name for name in _ENTRY_FILES if (folder / name).is_file()), None)
    except OSError:  # no path at all, as with too long a name
        return None


def _find_module(name: str, folder: Path) -> Path | None:
    """The file that `python -m` would run, if it or its package mentions pygame. Nothing is imported."""
    found, search_path = None, [str(folder), *sys.path]
    for part in name.split("."):
        found = PathFinder.find_spec(part, search_path) if part.isidentifier() else None
        if found is None:
            return None
        search_path = list(found.submodule_search_locations or ())
    if search_path:
        entry, others = _entry_in(Path(search_path[0])), Path(search_path[0]).rglob("*.py")
    else:
        entry = Path(found.origin) if found and found.origin and found.origin.endswith(".py") else None
        others = entry.parent.glob("*.py") if entry and "." in name else iter([entry] if entry else [])  # type: ignore[assignment]
    return entry if entry and any(b"pygame" in path.read_bytes() for path in others) else None
