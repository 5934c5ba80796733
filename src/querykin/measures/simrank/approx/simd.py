"""Arithmetic on rows of four float32 values as single SIMD instructions, which numba does not find itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

RANK = 4
"""The number of polynomials f_j in the low-rank approximation. Their values fill one 128-bit register."""
_ROW = ir.VectorType(ir.FloatType(), RANK)
_FAST = ("contract",)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    """A pointer to the row that two arguments name: a contiguous array, and a non-negative index."""
    array = context.make_array(signature.args[place])(context, builder, arguments[place])
    row = context.cast(builder, arguments[place + 1], signature.args[place + 1], types.intp)
    return builder.gep(builder.bitcast(array.data, _ROW.as_pointer()), [row])


def _shuffle(builder: Any, row: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(row, row, ir.Constant(ir.VectorType(ir.IntType(32), RANK), order))


def _scaling(adds: bool) -> Any:
    """Make the intrinsic that scales a row, and stores it or, if `adds`, adds it."""

    def typed(_typing: Any, into: Any, row: Any, given: Any, at: Any, weight: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            target, source = (_address(context, builder, signature, arguments, place) for place in (0, 2))
            factor = context.cast(builder, arguments[4], signature.args[4], types.float32)
            factors = builder.insert_element(_ROW(None), factor, ir.IntType(32)(0))
            result = builder.fmul(
                _shuffle(builder, factors, [0] * RANK), builder.load(source, align=4), flags=_FAST
            )
            if adds:
                result = builder.fadd(result, builder.load(target, align=4), flags=_FAST)
            builder.store(result, target, align=4)

        return types.void(into, row, given, at, weight), generate

    return intrinsic(typed)


set_scaled = _scaling(adds=False)
"""`into[row] = given[at] * weight`"""
add_scaled = _scaling(adds=True)
"""`into[row] += given[at] * weight`"""


@intrinsic  # type: ignore[untyped-decorator]
def dot(_typing: Any, one: Any, row: Any, other: Any, at: Any) -> Any:
    """`one[row] @ other[at]`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = (_address(context, builder, signature, arguments, place) for place in (0, 2))
        terms = builder.fmul(*(builder.load(address, align=4) for address in rows))
        for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
            terms = builder.fadd(terms, _shuffle(builder, terms, order))
        return builder.extract_element(terms, ir.IntType(32)(0))

    return types.float32(one, row, other, at), generate
