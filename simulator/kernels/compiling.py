"""How a kernel is compiled, and the hints and instructions for which it speaks to LLVM directly.

benchmarks/llvm.py measures what each of those buys.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from simulator.kernels.cache import cached

Function = Callable[..., Any]


def reads(element: types.Type, dimensions: int) -> types.Array:
    return types.Array(element, dimensions, "C", readonly=True)


def writes(element: types.Type, dimensions: int) -> types.Array:
    return types.Array(element, dimensions, "C")


class Kernel(CPUDispatcher):
    """Compiled, or read from the cache, when first called: a run pays only for the kernels that it uses."""

    def __init__(self, function: Function, arguments: tuple[types.Type, ...]) -> None:
        super().__init__(function, {}, {"nopython": True, "nogil": True, "error_model": "numpy"})
        self.arguments = arguments

    def _compile_for_args(self, *_values: Any, **_named: Any) -> Function:
        """Numba calls this where no compiled form fits the values, and hands them to what it returns."""
        with global_compiler_lock:
            if self.arguments not in self.overloads:
                with cached(self):
                    self._load_or_compile()
                self.disable_compile()
        return self

    def _load_or_compile(self) -> None:
        try:
            self.compile(self.arguments)
        except OSError:
            if self.arguments not in self.overloads:  # else only saving it failed, as on a full disk
                raise


def kernel(*arguments: types.Type) -> Callable[[Function], Function]:
    """Values are converted to this one signature, so a writable array and a read-only one share their code."""
    return lambda function: Kernel(function, arguments)


def _vectorise(_context: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        function = builder.function
        for argument in function.args:
            if argument.type.is_pointer:
                argument.add_attribute("noalias")
        function.attributes.add("noinline")  # inlined into its wrapper, it would lose these attributes
        return context.get_dummy_value()

    return types.none(), emit


# Called first in a kernel, this promises that no array it writes overlaps another, so that its loops vectorise without
# checks. It changes no result. Kernels with table look-ups do without: as vector gathers they are slower.
vectorise: Any = intrinsic(_vectorise)


def _along_rows(formula: Function) -> Function:
    """Code that sets a row of floats to `formula(builder, it, *other rows)`, four, two and one at a time.

    The compiler leaves a loop over ten classes unvectorised. The arguments are pairs of an array and a 64-bit
    offset into its flattened form, and last the rows' length.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = [
            builder.gep(context.make_array(signature.args[i])(context, builder, values[i]).data, [values[i + 1]])
            for i in range(0, len(values) - 1, 2)
        ]

        def apply(offset: Any, lanes: int) -> None:
            vector = ir.VectorType(ir.DoubleType(), lanes).as_pointer()
            places = [builder.bitcast(builder.gep(row, [offset]), vector) for row in rows]
            builder.store(formula(builder, *(builder.load(place, align=8) for place in places)), places[0], align=8)

        size, whole = values[-1], values[-1].type
        with cgutils.for_range_slice(builder, whole(0), builder.and_(size, whole(-4)), whole(4)) as (offset, _):
            apply(offset, 4)
        for lanes in (2, 1):
            with builder.if_then(builder.icmp_unsigned("!=", builder.and_(size, whole(lanes)), whole(0))):
                apply(builder.and_(size, whole(-2 * lanes)), lanes)
        return context.get_dummy_value()

    return emit


def _add_row(_context: Any, x: Any, at_x: Any, a: Any, at_a: Any, size: Any) -> Any:
    """x += a"""
    return types.none(x, at_x, a, at_a, size), _along_rows(lambda builder, x, a: builder.fadd(x, a))


def _scale_row(
    _context: Any, x: Any, at_x: Any, a: Any, at_a: Any, b: Any, at_b: Any, c: Any, at_c: Any, size: Any
) -> Any:
    """x *= (a + b) / c"""
    code = _along_rows(lambda builder, x, a, b, c: builder.fmul(x, builder.fdiv(builder.fadd(a, b), c)))
    return types.none(x, at_x, a, at_a, b, at_b, c, at_c, size), code


def _prefetch(_context: Any, array: Any, at: Any) -> Any:
    """Asks for the cache line at that offset into the flattened array, and does not wait for it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])
        hints = [cgutils.int32_t(hint) for hint in (0, 2, 1)]  # to be read, into the second-level cache, data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(place, cgutils.voidptr_t), *hints])
        return context.get_dummy_value()

    return types.none(array, at), emit


prefetch: Any = intrinsic(_prefetch)
add_row: Any = intrinsic(_add_row)
scale_row: Any = intrinsic(_scale_row)
