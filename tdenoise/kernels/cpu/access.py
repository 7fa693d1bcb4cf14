"""Loads and stores. Each tests whether its lanes lie side by side, and gathers or scatters only where they do not."""

from typing import Any

from tdenoise.kernels.cpu.values import LANE, LANES, Pointer, Value, emit, intrinsic, lanes, listing, unify

_ALL = f"<{LANES} x i1> splat (i1 true)"
_BYTES_AHEAD = 256


def load(pointer: Pointer) -> Value:
    """Elements of 16 bits are bfloat16, and arrive as single precision."""
    kind, offset = pointer.kind, pointer.offset
    if offset is None:
        value = emit(f"load {kind}, {pointer.address}", kind)
    else:
        whole, (in_runs, starts) = f"<{LANES} x {kind}>", _runs(pointer, offset)
        run, name = f"<{LANES // len(starts)} x {kind}>", f"%v{len(listing.get().lines)}"
        order = lanes(i // len(starts) + i % len(starts) * LANES // 2 for i in range(LANES))
        quick = [f"{name}.{i} = load {run}, {start}, align 1" for i, start in enumerate(starts)]
        quick.append(f"{name}.q = shufflevector {run} {name}.0, {run} {name}.{len(starts) - 1}, {order}")
        gather = f"{whole} @llvm.masked.gather.v{LANES}{kind.replace('float', 'f32')}.v{LANES}p0"
        listing.get().declarations.add(f"declare {gather}(<{LANES} x ptr>, i32, <{LANES} x i1>, {whole})")
        slow = [
            _each(name, pointer),
            f"{name}.s = call {gather}(<{LANES} x ptr> {name}.p, i32 1, {_ALL}, {whole} poison)",
        ]
        _branch(name, in_runs, quick, slow)
        listing.get().lines.append(f"{name} = phi {whole} [{name}.q, {name}.quick], [{name}.s, {name}.slow]")
        value = Value(name, kind, True)
    return (value.cast("zext", "i32") << 16).cast("bitcast", "float") if kind == "i16" else value


def store(pointer: Pointer, value: Any, mask: Value) -> None:
    kind, offset = pointer.kind, pointer.offset
    assert offset is not None, "each lane must store to a place of its own"
    (value,) = unify(value)
    value, mask = (_bfloat16(value) if kind == "i16" else value.to(kind)).spread(), mask.spread()
    in_runs, starts = _runs(pointer, offset)
    in_runs &= _everywhere(mask)
    run, name, quick = LANES // len(starts), f"%v{len(listing.get().lines)}", []
    for i, start in enumerate(starts):
        order = lanes(range(i, LANES, len(starts))).name
        quick.append(f"{name}.{i} = shufflevector {value}, {value}, <{run} x i32> {order}")
        quick.append(f"store <{run} x {kind}> {name}.{i}, {start}, align 1")
    scatter = f"void @llvm.masked.scatter.v{LANES}{kind.replace('float', 'f32')}.v{LANES}p0"
    listing.get().declarations.add(f"declare {scatter}({value.type}, <{LANES} x ptr>, i32, {mask.type})")
    slow = [_each(name, pointer), f"call {scatter}({value}, <{LANES} x ptr> {name}.p, i32 1, {mask})"]
    _branch(name, in_runs, quick, slow)


def atomic_add(pointer: Pointer, value: Value, sem: str) -> None:
    assert pointer.offset is None and sem == "relaxed", "only whole tiles can add to a total"
    listing.get().lines.append(f"atomicrmw fadd {pointer.address}, {value} monotonic")


def _runs(pointer: Pointer, offset: Value) -> tuple[Value, list[Value]]:
    """Whether the lanes form one run in memory, or in a folded image two, odd and even; and where those start."""
    count = 1 + offset.alternates
    firsts = [emit(f"extractelement {offset}, i32 {i}", offset.kind) for i in range(count)]
    expected = firsts[0] + LANE // count + LANE % count * (firsts[-1] - firsts[0])
    starts = [(Pointer(pointer.address, pointer.kind) + x).address for x in firsts]
    visits = listing.get().visits
    for start in starts if visits[pointer.address.name] % 4 == 0 else ():  # about once in each row of taps
        _prefetch(start)
    visits[pointer.address.name] += 1
    return _everywhere(offset == expected), starts


def _prefetch(address: Value) -> None:
    """Ask for what lies ahead. A kernel walks through more planes at once than the processor can follow by itself."""
    code, ahead = listing.get(), emit(f"getelementptr i8, {address}, i32 {_BYTES_AHEAD}", "ptr")
    code.declarations.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
    code.lines.append(f"call void @llvm.prefetch.p0({ahead}, i32 0, i32 3, i32 1)")


def _everywhere(condition: Value) -> Value:
    return intrinsic("vector.reduce.and", condition, Value("", "i1"))


def _each(name: str, pointer: Pointer) -> str:
    return f"{name}.p = getelementptr {pointer.kind}, {pointer.address}, {pointer.offset}"


def _branch(name: str, condition: Value, quick: list[str], slow: list[str]) -> None:
    label, join = name.removeprefix("%"), f"br label {name}.done"
    start = f"br {condition}, label {name}.quick, label {name}.slow, !prof !0"
    listing.get().lines += [start, f"{label}.quick:", *quick, join, f"{label}.slow:", *slow, join, f"{label}.done:"]


def _bfloat16(value: Value) -> Value:
    """Rounded to the nearest, and ties to even."""
    bits = value.to("float").cast("bitcast", "i32")
    return ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16).to("i16")
