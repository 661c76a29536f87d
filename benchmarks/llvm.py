"""What each direct use of LLVM buys: a run without it, against one with it. Run: python -m benchmarks.llvm"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import FunctionType
from typing import Any
from unittest.mock import patch

import numpy as np
from numba import njit, types
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic

from benchmarks.workload import cell, instruction_set, median_seconds, report
from simulator import kernels
from simulator.kernels.compiling import Kernel
from simulator.model import simulate

MODULES = (kernels.confusion, kernels.draws, kernels.learning, kernels.scoring, kernels.tally)


@njit(forceinline=True)
def add_row(x: np.ndarray, at_x: int, a: np.ndarray, at_a: int, size: int) -> None:
    for k in range(size):
        x.flat[np.uint64(at_x + k)] += a.flat[np.uint64(at_a + k)]


@njit(forceinline=True)
def scale_row(
    x: np.ndarray, at_x: int, a: np.ndarray, at_a: int, b: np.ndarray, at_b: int, c: np.ndarray, at_c: int, size: int
) -> None:
    for k in range(size):
        x[np.uint64(at_x + k)] *= (a.flat[np.uint64(at_a + k)] + b[np.uint64(at_b + k)]) / c[np.uint64(at_c + k)]


def nothing(context: Any, *_: Any) -> Any:
    return context.get_dummy_value()


def unfused(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.fadd(builder.fmul(*values[:2]), values[2])


UNFUSED: Any = intrinsic(lambda _context, a, b, c: (types.float64(*[types.float64] * 3), unfused))
NO_MARK: Any = intrinsic(lambda _context: (types.none(), nothing))
NO_PREFETCH: Any = intrinsic(lambda _context, array, at: (types.none(array, at), nothing))
DAWID_SKENE = {"rules": {"dawid-skene": {}}, "replications": 256}
DECAY = {"rules": {"truth-discovery": {"decay": 0.9}}}
CASES = {  # what stands in, and the cell on which it matters
    "nothing, as a control": ({}, DECAY),
    "vectorise": ({"vectorise": NO_MARK}, DECAY),
    "the fused multiply-add": ({"_fused": UNFUSED}, DECAY),
    "add_row and scale_row": ({"add_row": add_row, "scale_row": scale_row}, DAWID_SKENE),
    "prefetch": ({"prefetch": NO_PREFETCH}, DAWID_SKENE),
}


def rebuilt(compiled: Any, stand_ins: dict[str, Any]) -> Any:
    """A kernel or its helper, with those names replaced at every depth."""
    function = compiled.py_func
    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    helpers = {name: rebuilt(value, stand_ins) for name, value in used.items() if isinstance(value, Dispatcher)}
    changed = FunctionType(function.__code__, {**function.__globals__, **helpers, **stand_ins})
    if isinstance(compiled, Kernel):
        return Kernel(changed, compiled.arguments)
    return njit(inline=compiled.targetoptions.get("inline", "never"), error_model="numpy")(changed)


def without(stand_ins: dict[str, Any], work: Callable[[], object]) -> Callable[[], None]:
    patches = [
        patch.object(module, name, rebuilt(value, stand_ins))
        for module in MODULES
        for name, value in vars(module).items()
        if isinstance(value, Kernel)
    ]

    def run() -> None:
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(each)
            work()

    return run


def main() -> None:
    print(instruction_set())
    for name, (stand_ins, changes) in CASES.items():
        each = cell(**{"rounds": 100, **changes})
        work = partial(simulate, each, range(each.replications))
        seconds = median_seconds({"with": work, "without": without(stand_ins, work)}, 15)
        report(f"without {name}", seconds["without"] / seconds["with"], "times")


if __name__ == "__main__":
    main()
