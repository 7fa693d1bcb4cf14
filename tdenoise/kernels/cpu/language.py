"""As much of `triton.language` as the forward kernels use."""

import math
from typing import Any

from tdenoise.kernels.cpu.access import atomic_add as atomic_add
from tdenoise.kernels.cpu.access import load as load
from tdenoise.kernels.cpu.access import store as store
from tdenoise.kernels.cpu.values import LANE, LANES, Value, constant, emit, intrinsic, unify

tensor, tuple, static_range = Value, tuple, range
float32, int32, int64 = "float", "i32", "i64"


def constexpr(value: Any) -> Any:
    return value


def program_id(axis: int) -> Value:
    return Value(f"%program{axis}", int32)


def arange(start: int, end: int) -> Value:
    assert (start, end) == (0, LANES), "only the tile's own lanes can be counted"
    return LANE


def cdiv(a: Any, b: Any) -> Any:
    return (a + b - 1) // b


def zeros(shape: Any, dtype: str) -> Value:
    return constant(0, dtype).spread()


def zeros_like(value: Value) -> Value:
    return zeros(value.shape, value.kind)


def where(condition: Any, a: Any, b: Any) -> Any:
    if isinstance(condition, bool):
        return a if condition else b
    a, b = (x.spread() if condition.varying else x for x in unify(a, b))
    return emit(f"select {condition}, {a}, {b}", a.kind, condition, a, b)


def maximum(a: Any, b: Any) -> Any:
    return where(a > b, a, b)


def minimum(a: Any, b: Any) -> Any:
    return where(a < b, a, b)


def abs(x: Any) -> Any:
    return intrinsic("fabs", x) if isinstance(x, Value) and x.kind == float32 else maximum(x, -x)


def floor(x: Value) -> Value:
    return intrinsic("floor", x)


def sqrt(x: Value) -> Value:
    return intrinsic("sqrt", x)


def rsqrt(x: Value) -> Value:
    return 1 / sqrt(x)


def sum(x: Value) -> Value:
    return intrinsic("vector.reduce.fadd", x.spread(), Value("", float32), first="0.0")


def exp2(x: Value) -> Value:
    """A Taylor series around the nearest whole power, good to 2e-7."""
    x = minimum(maximum(x, -127.0), 127.0)
    power = floor(x + 0.5)
    scale = ((power.to(int32) + 127) << 23).cast("bitcast", float32)
    return scale * _polynomial(x - power, [math.log(2) ** n / math.factorial(n) for n in range(7)])


def exp(x: Value) -> Value:
    return exp2(x * math.log2(math.e))


def log(x: Value) -> Value:
    """Of a positive number: a whole power of two, and the series of 2 artanh for the factor that is left."""
    bits = x.cast("bitcast", int32)
    power = (bits - constant(0.5**0.5, float32).cast("bitcast", int32)) >> 23
    factor = (bits - (power << 23)).cast("bitcast", float32)
    ratio = (factor - 1) / (factor + 1)
    return power * math.log(2) + ratio * _polynomial(ratio * ratio, [2 / n for n in (1, 3, 5, 7)])


def _polynomial(x: Value, coefficients: list[float]) -> Any:
    return coefficients[0] + x * _polynomial(x, coefficients[1:]) if coefficients[1:] else coefficients[0]
