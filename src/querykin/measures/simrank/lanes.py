"""Arithmetic on a row of four float32 *lanes* as single instructions, which numba does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 4
_ROW = ir.VectorType(ir.FloatType(), LANES)
_FAST = ("contract",)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    """Of the row that two arguments name: a contiguous array, and an index that is not negative."""
    array = context.make_array(signature.args[place])(context, builder, arguments[place])
    row = context.cast(builder, arguments[place + 1], signature.args[place + 1], types.intp)
    return builder.gep(builder.bitcast(array.data, _ROW.as_pointer()), [row])


def _pick(builder: Any, row: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(row, row, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def _weighing(adds: bool) -> Any:
    def typed(_typing: Any, into: Any, row: Any, given: Any, at: Any, weight: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            target, source = (_address(context, builder, signature, arguments, place) for place in (0, 2))
            factor = context.cast(builder, arguments[4], signature.args[4], types.float32)
            factors = builder.insert_element(_ROW(None), factor, ir.IntType(32)(0))
            result = builder.fmul(
                _pick(builder, factors, [0] * LANES), builder.load(source, align=4), flags=_FAST
            )
            if adds:
                result = builder.fadd(result, builder.load(target, align=4), flags=_FAST)
            builder.store(result, target, align=4)

        return types.void(into, row, given, at, weight), generate

    return intrinsic(typed)


set_lanes = _weighing(adds=False)
"""`into[row] = given[at] * weight`"""
add_lanes = _weighing(adds=True)
"""`into[row] += given[at] * weight`"""


@intrinsic  # type: ignore[untyped-decorator]
def dot(_typing: Any, one: Any, row: Any, other: Any, at: Any) -> Any:
    """`one[row] @ other[at]`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = (_address(context, builder, signature, arguments, place) for place in (0, 2))
        terms = builder.fmul(*(builder.load(address, align=4) for address in rows))
        for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
            terms = builder.fadd(terms, _pick(builder, terms, order))
        return builder.extract_element(terms, ir.IntType(32)(0))

    return types.float32(one, row, other, at), generate
