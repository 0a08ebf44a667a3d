"""The one multiplication that the network runs on, in vector registers.

BLAS would need each convolution's input copied into a matrix first, and took three times as long.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS, LANES = 8, 16


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    def array(index: int) -> Any:
        return context.make_array(signature.args[index])(context, builder, arguments[index])

    def element(source: Any, index: Any) -> Any:
        return builder.load(builder.gep(source.data, [index]))

    out, out_rows, left, left_rows, left_steps, right = (array(i) for i in (0, 1, 3, 4, 5, 6))
    out_shift, right_start, right_stride = (arguments[i] for i in (2, 7, 8))
    vector = ir.VectorType(ir.FloatType(), LANES)
    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
    )

    def lanes(source: Any, index: Any) -> Any:
        return builder.bitcast(builder.gep(source.data, [index]), vector.as_pointer())

    blank, first_lane = vector(None), ir.VectorType(ir.IntType(32), LANES)(None)
    rows = [cgutils.intp_t(row) for row in range(ROWS)]
    starts = [builder.gep(left.data, [element(left_rows, row)]) for row in rows]
    sums = [cgutils.alloca_once_value(builder, blank) for _ in rows]
    with cgutils.for_range(builder, left_steps.nitems) as loop:
        step = element(left_steps, loop.index)
        place = builder.add(right_start, builder.mul(loop.index, right_stride))
        factor = builder.load(lanes(right, place), align=4)
        for start, total in zip(starts, sums, strict=True):
            value = builder.load(builder.gep(start, [step]))
            single = builder.insert_element(blank, value, ir.IntType(32)(0))
            spread = builder.shuffle_vector(single, blank, first_lane)
            builder.store(builder.call(multiply_add, [spread, factor, builder.load(total)]), total)
    for row, total in zip(rows, sums, strict=True):
        target = lanes(out, builder.add(element(out_rows, row), out_shift))
        added = builder.fadd(builder.load(target, align=4), builder.load(total))
        builder.store(added, target, align=4)


def _declare(
    typing_context: Any,
    out: Any,
    out_rows: Any,
    out_shift: Any,
    left: Any,
    left_rows: Any,
    left_steps: Any,
    right: Any,
    right_start: Any,
    right_stride: Any,
) -> Any:
    """For each of ROWS rows r and LANES lanes j, in contiguous float32 arrays taken as flat:

    out[out_rows[r] + out_shift + j] += sum over i of
        left[left_rows[r] + left_steps[i]] * right[right_start + i * right_stride + j]
    """
    whole = types.intp
    arguments = (out, out_rows, whole, left, left_rows, left_steps, right, whole, whole)
    return types.void(*arguments), _generate


add_tile = intrinsic(_declare)
