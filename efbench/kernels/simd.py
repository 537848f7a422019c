"""Sixteen-lane vectors as a numba type.

numba vectorises neither `exp` and `log` nor the short loops of a sampler, so the samplers spell their vectors out.
Arithmetic and comparisons work lane by lane, and a scalar operand serves every lane. LLVM maps the lanes to whatever
registers the processor has, one on AVX-512 and two on AVX2, and the results are the same.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes = Any
"""A vector inside a kernel; it has no Python counterpart."""


class _Vector(types.Type):
    def __init__(self, scalar: Any, element: Any) -> None:
        self.scalar, self.llvm = scalar, ir.VectorType(element, WIDTH)
        super().__init__(name=f"lanes_of_{scalar}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_FLOATS = _Vector(types.float32, ir.FloatType())
_WORDS = _Vector(types.uint32, ir.IntType(32))
_MASK = _Vector(types.boolean, ir.IntType(1))
_OF_SCALAR = {types.float32: _FLOATS, types.uint32: _WORDS}


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: _Vector) -> Any:
    if isinstance(given, _Vector):
        return value
    scalar = context.cast(builder, value, given, vector.scalar)
    first = builder.insert_element(vector.llvm(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _WORDS.llvm(None))


def _define(functions: list[Any], emit: Callable[..., Any], result: _Vector | None = None) -> None:
    def vector_among(operands: Any) -> _Vector | None:
        return next((operand for operand in operands if isinstance(operand, _Vector)), None)

    def typer(left, right):  # type: ignore[no-untyped-def]  # numba compares signatures, annotations included
        vector = vector_among((left, right))
        return vector and (result or vector)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = vector_among(signature.args)
        assert vector
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, vector, *(_spread(context, builder, *pair, vector) for pair in pairs))

    for function in functions:
        type_callable(function)(lambda context: typer)
        for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(function, *operands)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: _Vector, left: Any, right: Any) -> Any:
        if vector == _FLOATS:
            return getattr(builder, f"f{instruction}")(left, right, flags=["contract"])
        return getattr(builder, instruction)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, _, left, right: builder.fcmp_ordered(symbol, left, right)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, _, left, right: builder.select(builder.fcmp_ordered(symbol, left, right), left, right)


def maximum(left: Lanes, right: Lanes) -> Lanes:
    """The larger in each lane; `right` where either is NaN."""


def minimum(left: Lanes, right: Lanes) -> Lanes:
    """The smaller in each lane; `right` where either is NaN."""


for _name, _instruction in {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div",
    "and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr",
}.items():  # fmt: skip
    _define([getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")], _arithmetic(_instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define([getattr(operator, _name)], _comparison(_symbol), _MASK)
_define([maximum], _choice(">"))
_define([minimum], _choice("<"))


def _primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(definition)
    return compiled


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), _OF_SCALAR[array.dtype].llvm.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@_primitive
def load(_: Any, array: Any, start: Any) -> Any:
    """A vector's entries of a contiguous float32 or uint32 array, which must reach that far."""
    return _OF_SCALAR[array.dtype](array, start), lambda c, b, s, v: b.load(_address(c, b, s, v), align=4)


@_primitive
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, start, vector), emit


@_primitive
def gather(_: Any, array: Any, indices: Any, start: Any) -> Any:
    """The entries of a float32 array at a vector's worth of `indices`, from `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, listed = (context.make_array(signature.args[i])(context, builder, values[i]).data for i in (0, 1))
        first, vector = builder.gep(listed, [values[2]]), _FLOATS.llvm(None)
        for number in map(cgutils.int32_t, range(WIDTH)):
            index = builder.zext(builder.load(builder.gep(first, [number])), cgutils.intp_t)
            vector = builder.insert_element(vector, builder.load(builder.gep(data, [index])), number)
        return vector

    return _FLOATS(array, indices, types.intp), emit


@_primitive
def lanes(_: Any, scalar: Any) -> Any:
    return _FLOATS(scalar), lambda c, b, s, v: _spread(c, b, v[0], s.args[0], _FLOATS)


@_primitive
def lane_numbers(_: Any) -> Any:
    return _FLOATS(), lambda c, b, s, v: _FLOATS.llvm([float(number) for number in range(WIDTH)])


@_primitive
def lane(_: Any, vector: Any, number: Any) -> Any:
    return vector.scalar(vector, number), lambda c, b, s, v: b.extract_element(*v)


@_primitive
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        branches = (_spread(context, builder, values[i], signature.args[i], _FLOATS) for i in (1, 2))
        return builder.select(values[0], *branches)

    return _FLOATS(mask, chosen, otherwise), emit


@_primitive
def flags(_: Any, mask: Any) -> Any:
    """A mask as an integer whose bit i is lane i's."""
    return types.int64(mask), lambda c, b, s, v: b.zext(b.bitcast(v[0], ir.IntType(WIDTH)), ir.IntType(64))


@_primitive
def first_flag(_: Any, bits: Any) -> Any:
    """The lowest lane among some `flags`."""
    return types.int64(bits), lambda c, b, s, v: b.cttz(v[0], cgutils.true_bit)


@_primitive
def total(_: Any, vector: Any) -> Any:
    """Halves are added in turn. The order is spelt out, since a processor's own would round in its own way."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        partial, half = values[0], WIDTH // 2
        while half:
            picks = (ir.VectorType(cgutils.int32_t, half)(list(range(first, first + half))) for first in (0, half))
            partial, half = builder.fadd(*(builder.shuffle_vector(partial, partial, pick) for pick in picks)), half // 2
        return builder.extract_element(partial, cgutils.int32_t(0))

    return types.float32(vector), emit


@_primitive
def sqrt(_: Any, vector: Any) -> Any:
    return _FLOATS(vector), lambda c, b, s, v: _call(b, f"llvm.sqrt.v{WIDTH}f32", _FLOATS.llvm, *v)


@_primitive
def reinterpret(_: Any, vector: Any) -> Any:
    """The same bits, as words if they were floats and as floats if they were words."""
    other = _WORDS if vector == _FLOATS else _FLOATS
    return other(vector), lambda c, b, s, v: b.bitcast(v[0], other.llvm)


@_primitive
def to_floats(_: Any, words: Any) -> Any:
    """The value of each word as a signed integer."""
    return _FLOATS(words), lambda c, b, s, v: b.sitofp(v[0], _FLOATS.llvm)


@_primitive
def polynomial(_: Any, coefficients: Any, vector: Any) -> Any:
    """Highest power first. Even and odd powers run as two chains, which halves the wait for the result."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def step(partial: Any, point: Any, term: Any) -> Any:
            return builder.fadd(builder.fmul(partial, point, flags=["contract"]), term, flags=["contract"])

        scalars = cgutils.unpack_tuple(builder, values[0])
        terms = [_spread(context, builder, scalar, types.float64, _FLOATS) for scalar in scalars]
        square, chains = builder.fmul(values[1], values[1]), terms[:2]
        for number, term in enumerate(terms[2:]):
            chains[number % 2] = step(chains[number % 2], square, term)
        return step(chains[len(terms) % 2], values[1], chains[1 - len(terms) % 2])

    return _FLOATS(coefficients, vector), emit
