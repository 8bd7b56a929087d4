"""How every Numba kernel is compiled and cached.

Numba keeps stale machine code when a callee in another file changes, so the cache folder is named after
a hash of every file that imports this module.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.core.types.misc import unliteral
from numba.extending import intrinsic, register_jitable

from balance.places import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # a NumPy record, whose fields kernels read as attributes
Pointer = Any  # indexed like a flat array


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix):
        source = path.read_text(encoding="utf-8")
        if "from balance.jit import" in source:
            digest.update(source.encode())
    return digest.hexdigest()[:16]


@contextmanager
def _caching_kernels() -> Iterator[None]:
    # Numba reads the setting when a function is decorated, so the user's own kernels are unaffected.
    checked = "-checked" if numba.config.BOUNDSCHECK else ""
    before = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "kernels" / (_source_digest() + checked))
    try:
        yield
    finally:
        numba.config.CACHE_DIR = before


def rule(function: Function) -> Function:
    """Compile a game-logic function with Numba. The function may not allocate arrays."""
    return _compiled(function, _nrt=False)


def long_rule(function: Function) -> Function:
    """Compile a long game-logic function with Numba. Inlining is not forced, which saves compile time."""
    return _compiled(function, _nrt=False, forceinline=False)


def allocating(function: Function) -> Function:
    """Compile a game-logic function with Numba, allowing it to allocate arrays."""
    return _compiled(function, _nrt=True)


def _compiled(function: Function, **options: bool) -> Function:
    compiled = numba.njit(function, error_model="numpy", **options)
    if not numba.config.DISABLE_JIT:
        # Numba would compile it again, with all that it calls, for each constant that it is called with.
        template_for = compiled.get_call_template
        compiled.get_call_template = lambda args, kwargs: template_for(tuple(map(unliteral, args)), kwargs)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Make a helper that kernels inline. It may not allocate, which avoids all reference counting.

    Called from Python, it runs uncompiled.
    """
    options = {"error_model": "numpy", "forceinline": True, "_nrt": False, "no_cfunc_wrapper": True}
    return cast(Function, register_jitable(**options)(function))


def kernel(function: Function) -> Function:
    """Compile and cache a loop that Python calls. It may not allocate."""
    with _caching_kernels():
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy", _nrt=False))


def allocating_kernel(function: Function) -> Function:
    """Compile and cache a loop that Python calls, and that makes arrays or lists."""
    with _caching_kernels():
        return cast(Function, numba.njit(function, cache=True, error_model="numpy"))


def c_function(compiled_rule: Any, signature: Any) -> Any:
    """Compile a game-logic function as a C callback, so one cached loop can call any game's by address."""
    with _caching_kernels():
        to_c = numba.cfunc(signature, cache=True, error_model="numpy", forceinline=True)
        return to_c(compiled_rule.py_func)


def without_dispatch(compiled_kernel: Any, *example: Any) -> Any:
    """Return a kernel's entry point for the types of the `example` arguments. It checks no types.

    Numba's usual dispatch on a named tuple takes ten times as long as a small network's forward pass.
    """
    if numba.config.DISABLE_JIT:
        return compiled_kernel
    return _compiled_for(compiled_kernel, example).entry_point


def address_of(compiled_kernel: Any, *example: Any) -> int:
    """Compile a Numba function for the types of the `example` arguments, and return its machine address."""
    compiled = _compiled_for(compiled_kernel, example)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _compiled_for(compiled_kernel: Any, example: tuple[Any, ...]) -> Any:
    signature = tuple(map(numba.typeof, example))
    compiled_kernel.compile(signature)
    return compiled_kernel.overloads[signature]


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at `address`, which must return nothing and take exactly the types in `arguments`.

    This saves compile time, since a kernel that is called by name is optimised again within each caller.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.call_conv.get_function_type(numba.none, arguments.types)
        callee = builder.inttoptr(values[0], kind.as_pointer())
        unpacked = cgutils.unpack_tuple(builder, values[1])
        context.call_conv.call_function(builder, callee, numba.none, arguments.types, unpacked)
        return context.get_dummy_value()

    return numba.none(address, arguments), generate
