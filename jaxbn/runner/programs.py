"""Compile a search for some devices, once for each shape."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding, make_single_device_sharding

from jaxbn.runner import program_cache
from jaxbn.runner.chunks import Chunks, Setup
from jaxbn.runner.own_code import code_digest
from jaxbn.search.objective import Objective
from jaxbn.search.problem import Goal

_AXIS = "runs"
# With the counting in the native kernel, XLA's part is many small loops. These halve the time that
# compiling them takes, and spare each a trip through the thread pool.
_QUICK = {
    "xla_backend_optimization_level": 1,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
# The older emitters compile faster still, but vectorise fewer loops. Not every XLA has them.
_QUICKEST = _QUICK | {"xla_cpu_use_fusion_emitters": False}

_finding_a_lock = threading.Lock()


class Layout(NamedTuple):
    """Where a batch lies: `width` runs on each device, all on one goal if it is `shared`."""

    devices: tuple[Any, ...]
    width: int
    shared: bool

    @property
    def size(self) -> int:
        return len(self.devices) * self.width

    def sharding(self, *, by_run: bool) -> Sharding:
        if len(self.devices) == 1:
            return make_single_device_sharding(self.devices[0])
        return NamedSharding(Mesh(np.array(self.devices), (_AXIS,)), _split(by_run))


class Program(NamedTuple):
    start: jax.stages.Compiled
    advance: jax.stages.Compiled
    leaf_names: list[str]
    # On each device, data included.
    bytes_needed: int


@dataclass(frozen=True)
class _Request:
    """Equal, and the same in print, for all the calls that one program serves."""

    layout: Layout
    backend: str
    tree: Any
    types: tuple[Any, ...]
    generator: str
    check: Callable[[int], None] = field(compare=False, repr=False)


def program_for(
    layout: Layout,
    backend: str,
    setup: Setup,
    goal: Goal,
    check: Callable[[int], None] = lambda _: None,
) -> Program:
    """`goal` is one goal if the layout shares it, or else a stack, or the shapes of one.

    Before any compiling, `check` may refuse the bytes that one run's state takes.
    """
    leaves, tree = jax.tree.flatten((setup, goal))
    types = tuple((kind.shape, kind.dtype, kind.weak_type) for kind in map(jax.typeof, leaves))
    request = _Request(layout, backend, tree, types, jax.default_prng_impl.value, check)
    with _finding_a_lock:
        building = _lock_for(request)
    with building:
        return _build(request)


@lru_cache(maxsize=32)
def _lock_for(_: _Request) -> threading.Lock:
    """Threads that meet one new shape compile it once, and other shapes do not wait for it."""
    return threading.Lock()


@lru_cache(maxsize=32)
def _build(request: _Request) -> Program:
    setup, goal = request.tree.unflatten([None] * len(request.types))
    # On disk a program is known by names, which do not tell a user's functions apart.
    is_ours = not isinstance(goal, Objective) and code_digest([setup.algorithm, goal]) is None
    found = program_cache.load(request, request.layout.devices) if is_ours else None
    if found is not None:
        (start, advance), extra = found
        return Program(start, advance, *extra)
    with program_cache.compiling():
        program = _compile(request)
    if is_ours:
        program_cache.save(request, program[:2], program[2:])
    return program


def _compile(request: _Request) -> Program:
    layout, backend = request.layout, request.backend
    setup, goal = request.tree.unflatten(
        [jax.ShapeDtypeStruct(shape, dtype, weak_type=weak) for shape, dtype, weak in request.types]
    )
    chunks = Chunks(layout.width, layout.shared)
    by_run = (False, not layout.shared, True, True, True, False)
    seeds = jax.ShapeDtypeStruct((layout.size,), np.int64)
    taken = jax.ShapeDtypeStruct((layout.size,), np.int32)
    steps = jax.ShapeDtypeStruct((), np.int32)
    first = _jit(chunks.start, layout, by_run[:3]).lower(setup, goal, seeds)
    leaves = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in first.out_info[0]]
    request.check(sum(leaf.size * leaf.dtype.itemsize for leaf in leaves) // layout.size)
    # Compiling releases the interpreter, so one program compiles while the other is traced.
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(jax.enable_x64()(_compiled), first, backend, is_long=False)
        chunk = _jit(chunks.advance, layout, by_run, donate_argnums=3)
        lowered = chunk.lower(setup, goal, seeds, leaves, taken, steps)
        advance = _compiled(lowered, backend, is_long=setup.algorithm.is_long)
        start = pending.result()
    return Program(start, advance, chunks.leaf_names, max(map(bytes_needed, (start, advance))))


def _compiled(lowered: jax.stages.Lowered, backend: str, *, is_long: bool) -> jax.stages.Compiled:
    choices: list[Any] = [_QUICK] if is_long else [_QUICKEST, _QUICK]
    for options in choices if backend == "native" else ():
        try:
            return lowered.compile(options)
        except jax.errors.JaxRuntimeError as error:
            if "No such compile option" not in str(error):
                raise
    return lowered.compile()


def _jit(function: Any, layout: Layout, by_run: tuple[bool, ...], **options: Any) -> Any:
    shardings = tuple(layout.sharding(by_run=split) for split in by_run)
    if len(layout.devices) > 1:
        # Unchecked, because the native kernel cannot say how its output varies over the mesh.
        function = jax.shard_map(
            function,
            mesh=shardings[0].mesh,  # type: ignore[attr-defined]
            in_specs=tuple(map(_split, by_run)),
            out_specs=_split(True),
            check_vma=False,
        )
    outputs = layout.sharding(by_run=True)
    return jax.jit(function, in_shardings=shardings, out_shardings=outputs, **options)


def _split(by_run: bool) -> PartitionSpec:
    return PartitionSpec(_AXIS) if by_run else PartitionSpec()


def bytes_needed(compiled: jax.stages.Compiled) -> int:
    use = compiled.memory_analysis()
    if use is None:
        return 0
    held = use.argument_size_in_bytes + use.output_size_in_bytes - use.alias_size_in_bytes
    return int(held + use.temp_size_in_bytes)
