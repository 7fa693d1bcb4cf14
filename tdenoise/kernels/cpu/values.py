"""Numbers that are not known yet. Arithmetic on them writes the LLVM instructions that will work them out."""

import struct
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch

LANES = 16 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 8
KINDS = ("i1", "i8", "i16", "i32", "i64", "float")
"""LLVM's types. An operation on two takes the later one."""


@dataclass
class Listing:
    """The instructions of one kernel. It has no branches of its own, so any result can be used again."""

    lines: list[str] = field(default_factory=list)
    declarations: set[str] = field(default_factory=set)
    results: dict[str, str] = field(default_factory=dict)
    visits: Counter[str] = field(default_factory=Counter)
    """How often each plane has been read or written."""


listing: ContextVar[Listing] = ContextVar("listing")


def _operator(integer: str, real: str = "", swap: bool = False) -> Callable[["Value", Any], "Value"]:
    def operate(self: "Value", other: Any) -> "Value":
        if isinstance(other, Pointer):
            return NotImplemented
        a, b = unify(*((other, self) if swap else (self, other)), at_least="i1" if integer else "float")
        operation = real if a.kind == "float" else integer
        return emit(f"{operation} {a}, {b.name}", "i1" if "cmp" in operation else a.kind, a, b)

    return operate


@dataclass(frozen=True, eq=False)
class Value:
    """One number for each lane or, if it is not `varying`, one for all of them."""

    name: str
    kind: str
    varying: bool = False
    alternates: bool = False
    """Whether it depends on a lane being odd or even. A hint, for speed alone."""
    shape = (LANES,)

    @property
    def type(self) -> str:
        return f"<{LANES} x {self.kind}>" if self.varying else self.kind

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a kernel cannot branch on a value: use tl.where")

    def to(self, kind: str) -> "Value":
        if kind == self.kind:
            return self
        if kind == "float":
            return self.cast("uitofp" if self.kind == "i1" else "sitofp", kind)
        if self.kind == "float":
            return self.cast("fptosi", kind)
        narrower = KINDS.index(kind) < KINDS.index(self.kind)
        return self.cast("trunc" if narrower else "zext" if self.kind == "i1" else "sext", kind)

    def cast(self, how: str, kind: str) -> "Value":
        return emit(f"{how} {self} to {Value('', kind, self.varying).type}", kind, self)

    def spread(self) -> "Value":
        """The value in every lane."""
        if self.varying:
            return self
        like = Value("poison", self.kind, True)
        first = emit(f"insertelement {like}, {self}, i32 0", self.kind, like)
        return emit(f"shufflevector {first}, {like}, <{LANES} x i32> zeroinitializer", self.kind, like)

    def __mod__(self, divisor: Any) -> "Value":
        rest = _operator("srem")(self, divisor)
        return Value(rest.name, rest.kind, rest.varying, rest.alternates or (isinstance(divisor, int) and divisor == 2))

    def __floordiv__(self, divisor: Any) -> "Value":
        """Towards zero, as in Triton."""
        within_tile = self is LANE and isinstance(divisor, int) and divisor >= LANES
        return constant(0, "i32") if within_tile else _operator("sdiv")(self, divisor)

    def __neg__(self) -> "Value":
        return self * -1

    def __invert__(self) -> "Value":
        return self ^ True

    __add__ = __radd__ = _operator("add", "fadd contract")
    __mul__ = __rmul__ = _operator("mul", "fmul contract")
    __sub__, __rsub__ = _operator("sub", "fsub contract"), _operator("sub", "fsub contract", swap=True)
    __truediv__, __rtruediv__ = _operator("", "fdiv"), _operator("", "fdiv", swap=True)
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__, __lshift__, __rshift__ = _operator("xor"), _operator("shl"), _operator("ashr")
    __lt__, __le__ = _operator("icmp slt", "fcmp olt"), _operator("icmp sle", "fcmp ole")
    __gt__, __ge__ = _operator("icmp sgt", "fcmp ogt"), _operator("icmp sge", "fcmp oge")
    __eq__, __ne__ = _operator("icmp eq", "fcmp oeq"), _operator("icmp ne", "fcmp une")  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Pointer:
    """Into a tensor whose elements are stored as `kind`: one address, plus an offset for each lane, if they differ."""

    address: Value
    kind: str
    offset: Value | None = None

    def __add__(self, step: Any) -> "Pointer":
        (step,) = unify(step)
        if step.varying:
            return Pointer(self.address, self.kind, step if self.offset is None else self.offset + step)
        return Pointer(emit(f"getelementptr {self.kind}, {self.address}, {step}", "ptr"), self.kind, self.offset)


def emit(instruction: str, kind: str, *operands: Value) -> Value:
    """The result of `instruction`, which varies if any of its `operands` does."""
    code = listing.get()
    if instruction not in code.results:
        code.results[instruction] = f"%v{len(code.lines)}"
        code.lines.append(f"{code.results[instruction]} = {instruction}")
    return Value(code.results[instruction], kind, any(x.varying for x in operands), any(x.alternates for x in operands))


def intrinsic(name: str, value: Value, result: Value | None = None, first: str = "") -> Value:
    """Call LLVM's function of one `value`. The result has the same type, or that of `result`."""
    result = value if result is None else result
    function = f"{result.type} @llvm.{name}.{f'v{LANES}' * value.varying}{value.kind.replace('float', 'f32')}"
    listing.get().declarations.add(f"declare {function}({f'{result.type}, ' * bool(first)}{value.type})")
    return emit(f"call {function}({f'{result.type} {first}, ' * bool(first)}{value})", result.kind, result)


def constant(number: float, kind: str) -> Value:
    if kind != "float":
        return Value(str(int(number)), kind)
    (single,) = struct.unpack("f", struct.pack("f", number))
    return Value(f"0x{struct.pack('>d', single).hex()}", kind)


def lanes(numbers: Any) -> Value:
    """Whole numbers, one for each lane."""
    return Value(f"<{', '.join(f'i32 {number}' for number in numbers)}>", "i32", True)


def unify(*given: Any, at_least: str = "i1") -> list[Value]:
    """Values and Python's numbers as values of one type."""
    kinds = [x.kind if isinstance(x, Value) else {bool: "i1", int: "i32"}.get(type(x), "float") for x in given]
    kind = max(at_least, *kinds, key=KINDS.index)
    values = [x.to(kind) if isinstance(x, Value) else constant(x, kind) for x in given]
    return [value.spread() for value in values] if any(value.varying for value in values) else values


LANE = lanes(range(LANES))
