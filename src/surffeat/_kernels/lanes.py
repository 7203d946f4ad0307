"""Short SIMD vectors for kernels, where numba would leave a loop scalar.

`load8(array, index)` reads 8 consecutive numbers, `repeat8(number)` makes 8 copies, and `store` writes them back;
likewise for 4 and 16. Lanes take `+ - * / < <= > >=`, with each other or with a number, which is cast to their type.
A comparison gives a mask, which takes `& | ^`. Whole numbers take `+ - * & | ^ !=`.
They are plain LLVM vectors, so they run on any processor.

An index is a number or a tuple, in a C-contiguous array; omitted last indices are 0. Lanes may run on into the next
row. Only with NUMBA_BOUNDSCHECK=1 is it checked that they stay inside the array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from surffeat._kernels.jit import compiles_for

# Row `bits_of(mask)` lists the lanes 0 to 7, those set in the mask first. `permute` by it packs them together.
SET_LANES_FIRST = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, axis=1, stable=True).astype(np.int32)


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> Any:
    """Like `np.empty`, but starting on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


class Lanes(types.Type):
    """The numba type of `width` values of `dtype`."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.width))


def _operation(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(context, builder, signature, *values)` callable from kernels, given its type from its arguments'."""

    def register(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(context, builder, signature, *values)

        def signed(*arguments: Any) -> Any:
            return result_type(*arguments)(*arguments), generate

        # numba reads the number of arguments from the typing function's own signature.
        typers = lambda _, a: signed(a), lambda _, a, b: signed(a, b), lambda _, a, b, c: signed(a, b, c)
        return intrinsic(typers[emit.__code__.co_argcount - 4])

    return register


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    undefined = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(undefined, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, undefined, ir.Constant(ir.VectorType(cgutils.int32_t, lanes.width), None))


def _pointer(
    context: Any, builder: Any, signature: Any, array: Any, index: Any, lanes: Lanes, *, is_checked: bool = True
) -> Any:
    array_type, index_type = signature.args[:2]
    if array_type.layout != "C":
        raise TypeError(f"lanes need a C-contiguous array, not {array_type}")
    is_tuple = isinstance(index_type, types.BaseTuple)
    given = zip(cgutils.unpack_tuple(builder, index), index_type, strict=True) if is_tuple else [(index, index_type)]
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    indices += [cgutils.intp_t(0)] * (array_type.ndim - len(indices))
    view = context.make_array(array_type)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, array_type, view, indices)
    if is_checked and context.enable_boundscheck:
        n_bytes = builder.sub(builder.ptrtoint(first, cgutils.intp_t), builder.ptrtoint(view.data, cgutils.intp_t))
        n_starts = builder.sub(view.nitems, cgutils.intp_t(lanes.width - 1))
        item_size = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))
        cgutils.do_boundscheck(context, builder, n_bytes, builder.mul(n_starts, item_size))
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _first_lanes(*kinds: Any) -> Lanes:
    return next(kind for kind in kinds if isinstance(kind, Lanes))


def _of_width(width: int) -> tuple[Any, Any, Any]:
    @_operation(lambda array, index: Lanes(array.dtype, width))
    def load(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, array, index, signature.return_type), align=1)

    @_operation(lambda number: Lanes(number, width))
    def repeat(context: Any, builder: Any, signature: Any, number: Any) -> Any:
        return _as_lanes(context, builder, number, signature.args[0], signature.return_type)

    @_operation(lambda bits: Lanes(types.boolean, width))
    def mask_of_bits(context: Any, builder: Any, signature: Any, bits: Any) -> Any:
        wide = _as_lanes(context, builder, bits, signature.args[0], Lanes(types.uint64, width))
        own_bits = ir.Constant(wide.type, [1 << lane for lane in range(width)])
        return builder.icmp_unsigned("==", builder.and_(wide, own_bits), own_bits)

    return load, repeat, mask_of_bits


load4, repeat4, _ = _of_width(4)
load8, repeat8, _ = _of_width(8)
load16, repeat16, mask_of_bits16 = _of_width(16)


@_operation(lambda array, index: array.dtype)
def peek(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """One number, without the test for a negative index that `array[index]` costs."""
    pointer = _pointer(context, builder, signature, array, index, Lanes(signature.return_type, 1))
    return builder.load(builder.bitcast(pointer, context.get_value_type(signature.return_type).as_pointer()))


@_operation(lambda array, index: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """Start loading a number into the cache. The index may be out of range."""
    pointer = _pointer(context, builder, signature, array, index, Lanes(signature.args[0].dtype, 1), is_checked=False)
    values = builder.bitcast(pointer, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))  # read, keep, data
    function_type = ir.FunctionType(ir.VoidType(), [value.type for value in values])
    builder.call(cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0"), values)
    return context.get_dummy_value()


@_operation(lambda array, index, lanes: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, converted to the array's type."""
    lanes = Lanes(signature.args[0].dtype, signature.args[2].width)
    value = _converted(context, builder, value, signature.args[2], lanes)
    builder.store(value, _pointer(context, builder, signature, array, index, lanes), align=1)
    return context.get_dummy_value()


def _converted(context: Any, builder: Any, value: Any, source: Lanes, target: Lanes) -> Any:
    if source == target:
        return value
    if isinstance(target.dtype, types.Integer):
        return builder.fptosi(value, context.get_value_type(target))
    resize = builder.fpext if target.dtype.bitwidth > source.dtype.bitwidth else builder.fptrunc
    return resize(value, context.get_value_type(target))


@_operation(lambda lanes, dtype: Lanes(dtype.instance_type, lanes.width))
def convert(context: Any, builder: Any, signature: Any, value: Any, dtype: Any) -> Any:
    """Change floating-point lanes to another numpy type."""
    return _converted(context, builder, value, signature.args[0], signature.return_type)


@_operation(lambda mask, a, b: _first_lanes(a, b))
def where(context: Any, builder: Any, signature: Any, mask: Any, a: Any, b: Any) -> Any:
    """Lane by lane, `a` if the mask is set, else `b`. One of them may be a number."""
    a = _as_lanes(context, builder, a, signature.args[1], signature.return_type)
    return builder.select(mask, a, _as_lanes(context, builder, b, signature.args[2], signature.return_type))


@_operation(lambda mask: types.int64)
def bits_of(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 lowest."""
    return builder.zext(builder.bitcast(mask, ir.IntType(signature.args[0].width)), ir.IntType(64))


@_operation(lambda mask: types.int64)
def count_set(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """The number of lanes set in a mask."""
    return builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(signature.args[0].width)), ir.IntType(64)))


@_operation(lambda lanes: lanes.dtype)
def total(context: Any, builder: Any, signature: Any, value: Any) -> Any:
    """The sum of floating-point lanes."""
    terms = [builder.extract_element(value, cgutils.int32_t(lane)) for lane in range(signature.args[0].width)]
    while (half := len(terms) // 2) > 0:
        terms = [builder.fadd(a, b) for a, b in zip(terms[:half], terms[half:], strict=True)]
    return terms[0]


@_operation(lambda lanes, sources: lanes)
def permute(context: Any, builder: Any, signature: Any, value: Any, sources: Any) -> Any:
    """Lane i of the result is lane `sources[i]` of the value."""
    wanted = Lanes(types.float32, 8), Lanes(types.int32, 8)
    if signature.args == wanted and compiles_for("avx2"):  # LLVM would go through memory
        return _call(builder, "llvm.x86.avx2.permps", value, sources)
    result = value
    for lane in map(cgutils.int32_t, range(signature.args[0].width)):
        picked = builder.extract_element(value, builder.extract_element(sources, lane))
        result = builder.insert_element(result, picked, lane)
    return result


def _call(builder: Any, name: str, *values: Any) -> Any:
    function_type = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), values)


def _llvm_function(name: str) -> Any:
    @_operation(lambda lanes: lanes)
    def function(context: Any, builder: Any, signature: Any, value: Any) -> Any:
        lanes = signature.args[0]
        return _call(builder, f"llvm.{name}.v{lanes.width}f{lanes.dtype.bitwidth}", value)

    return function


sqrt, absolute, floor = map(_llvm_function, ("sqrt", "fabs", "floor"))


def _define_operator(name: str, emit: Callable[[Any, Any, Any], Any], *, gives_mask: bool = False) -> None:
    def typer(a: Any, b: Any) -> Lanes | None:
        if not (isinstance(a, Lanes) or isinstance(b, Lanes)):
            return None
        return Lanes(types.boolean, _first_lanes(a, b).width) if gives_mask else _first_lanes(a, b)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _first_lanes(*signature.args)
        a, b = (_as_lanes(context, builder, *pair, lanes) for pair in zip(values, signature.args, strict=True))
        return emit(builder, a, b)

    function = getattr(operator, name)
    type_callable(function)(lambda context: typer)
    for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *operands)(lower)


def _arithmetic(instruction: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return getattr(builder, instruction.removeprefix("f"))(a, b)
        return getattr(builder, instruction)(a, b, flags=["contract"])

    return emit


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_operator(_name, _arithmetic(_instruction))
    _define_operator(f"i{_name}", _arithmetic(_instruction))
for _name, _symbol in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")):
    _define_operator(_name, _comparison(_symbol), gives_mask=True)
_define_operator("ne", lambda builder, a, b: builder.icmp_signed("!=", a, b), gives_mask=True)
for _name in ("and_", "or_", "xor"):
    _define_operator(_name, getattr(ir.IRBuilder, _name))
