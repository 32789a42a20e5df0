"""Complex arithmetic on pairs of scalars, with the results that GCC and glibc give."""

import math
import sys
from typing import Any

from ...refusal import Unsupported
from ..frame import Frame, expression
from ..ir import Scalar, call, cast, constant, is_finite, is_infinite, is_nan, select
from ..values import Record, Value


def _number(real: Scalar, imag: Scalar) -> Record:
    return {"real": real, "imag": imag}


def _parts(frame: Frame, number: Record) -> tuple[Scalar, Scalar]:
    frame.host.assume("CYTHON_CCOMPLEX")
    return frame.builder.keep(number["real"]), frame.builder.keep(number["imag"])


def from_parts(frame: Frame, ctype: Any, value: Value) -> Record:
    """Cython's conversion to a complex type. In C it computes `real + imag * I`."""
    frame.host.assume_language()
    real, imag = _parts(frame, frame.storage.convert(value, ctype))
    return _number(real if frame.host.cplus else real + imag * 0, imag)


@expression("CoerceToComplexNode")
def _coerce(frame: Frame, node: Any) -> Value:
    return from_parts(frame, node.type, frame.result(node.arg))


@expression("ImagNode")
def _imaginary(frame: Frame, node: Any) -> Value:
    value = _number(constant("f64", 0), constant("f64", float(node.value)))
    return from_parts(frame, node.type, value)


def binary(frame: Frame, operator: str, first: Record, second: Record) -> Record:
    type = max(first["real"].type, second["real"].type)
    a, b, c, d = (cast(type, part) for z in (first, second) for part in _parts(frame, z))
    match operator:
        case "+":
            return _number(a + c, b + d)
        case "-":
            return _number(a - c, b - d)
        case "*":
            return _product(frame, a, b, c, d)
        case "/":
            return _quotient(frame, a, b, c, d)
    raise Unsupported(f"uses the operator `{operator}` on complex numbers")


def _signed(magnitude: Scalar, sign: Scalar) -> Scalar:
    return call("copysign", cast(sign.type, magnitude), sign)


def _product(frame: Frame, a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> Record:
    builder = frame.builder
    x, y = builder.copy("real", a * c - b * d), builder.copy("imag", a * d + b * c)

    def recover_infinity() -> None:
        """As Annex G of the C standard requires."""
        left, right = (builder.keep(is_infinite(p) | is_infinite(q)) for p, q in ((a, b), (c, d)))
        infinite = left | right
        for term in (a * c, b * d, a * d, b * c):
            infinite |= is_infinite(term)
        p, q, r, s = (
            builder.keep(select(own | is_nan(part), _signed(is_infinite(part), part), part))
            for part, own in ((a, left), (b, left), (c, right), (d, right))
        )
        infinite = builder.keep(infinite)
        builder.set(x, select(infinite, (p * r - q * s) * math.inf, x))
        builder.set(y, select(infinite, (p * s + q * r) * math.inf, y))

    builder.guard(is_nan(x) & is_nan(y), recover_infinity)
    return _number(x, y)


def _quotient(frame: Frame, a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> Record:
    builder, type = frame.builder, a.type
    if type == "f32":
        p, q, r, s = (cast("f64", part) for part in (a, b, c, d))
        norm = builder.keep(r * r + s * s)
        real, imag = cast(type, (p * r + q * s) / norm), cast(type, (q * r - p * s) / norm)
    else:
        a, b, c, d = _scaled(frame, a, b, c, d)
        real, imag = _smith(frame, a, b, c, d)
    x, y = builder.copy("real", real), builder.copy("imag", imag)

    def recover_infinity_or_zero() -> None:
        p, q, r, s = (builder.keep(_signed(is_infinite(part), part)) for part in (a, b, c, d))
        pole = _signed(constant(type, math.inf), c)
        by_zero = (abs(c) + abs(d) <= 0) & ~(is_nan(a) & is_nan(b))
        of_infinity = (is_infinite(a) | is_infinite(b)) & is_finite(c) & is_finite(d)
        by_infinity = (is_infinite(c) | is_infinite(d)) & is_finite(a) & is_finite(b)
        for when, real, imag in (
            (by_infinity, (a * r + b * s) * 0, (b * r - a * s) * 0),
            (of_infinity, (p * c + q * d) * math.inf, (q * c - p * d) * math.inf),
            (by_zero, pole * a, pole * b),
        ):
            when = builder.keep(when)
            builder.set(x, select(when, real, x))
            builder.set(y, select(when, imag, y))

    builder.guard(is_nan(x) & is_nan(y), recover_infinity_or_zero)
    return _number(x, y)


def _scaled(frame: Frame, a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> list[Scalar]:
    """The operands of a division, moved away from overflow and underflow as libgcc moves them."""
    keep, limits = frame.builder.keep, sys.float_info
    huge = limits.max / 2
    larger = keep(select(abs(c) < abs(d), abs(d), abs(c)))
    roomy = huge * limits.epsilon
    tiny = ((abs(a) < limits.min) & (abs(b) < roomy)) | ((abs(b) < limits.min) & (abs(a) < roomy))
    grow = (larger < limits.epsilon) | (tiny & (larger < roomy))
    factor = select(grow, constant("f64", 1 / limits.epsilon), constant("f64", 1))
    factor = keep(select(larger >= huge, constant("f64", 0.5), factor))
    return [keep(part * factor) for part in (a, b, c, d)]


def _smith(frame: Frame, a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> tuple[Scalar, Scalar]:
    """Smith's division, which divides by the divisor's larger part."""
    keep = frame.builder.keep
    swap = keep(abs(c) < abs(d))
    small, large = keep(select(swap, c, d)), keep(select(swap, d, c))
    ratio = keep(small / large)
    divisor = keep(small * ratio + large)
    a_ratio, b_ratio = frame.builder.copy("t", a * ratio), frame.builder.copy("t", b * ratio)

    def avoid_underflow() -> None:
        frame.builder.set(a_ratio, small * (a / large))
        frame.builder.set(b_ratio, small * (b / large))

    frame.builder.guard(~(abs(ratio) > sys.float_info.min), avoid_underflow)
    real, imag = select(swap, a_ratio + b, b_ratio + a), select(swap, b_ratio - a, b - a_ratio)
    return real / divisor, imag / divisor


def exponential(frame: Frame, number: Record) -> Record:
    builder = frame.builder
    x, y = _parts(frame, number)
    size = builder.keep(call("exp", x))
    cosine, sine = builder.keep(call("cos", y)), builder.keep(call("sin", y))
    real, imag = builder.copy("real", size * cosine), builder.copy("imag", size * sine)
    largest = 88 if x.type == "f32" else 709

    def at_the_limits() -> None:
        # The size may overflow where its product with a sine does not.
        half = builder.keep(call("exp", x * 0.5))
        vanishes, explodes = x <= -math.inf, (x >= math.inf) & ~is_finite(y)
        zero = constant(x.type, 0)
        builder.set(real, select(vanishes & ~is_finite(y), zero, half * cosine * half))
        builder.set(real, select(explodes, x, real))
        builder.set(imag, select(vanishes & ~is_finite(y), _signed(zero, y), half * sine * half))
        builder.set(imag, select(abs(y) <= 0, y, imag))

    builder.guard(~(x <= largest) | ~is_finite(y), at_the_limits)
    return _number(real, imag)


def logarithm(frame: Frame, number: Record) -> Record:
    x, y = _parts(frame, number)
    if y.value == 0:
        angle = select(_signed(constant(x.type, 1), x) < 0, constant(x.type, math.pi), y)
        return _number(call("log", abs(x)), select(is_nan(x), x, angle))
    # Near the unit circle, the logarithm of a rounded modulus would lose its leading digits.
    keep = frame.builder.keep
    large, small = keep(select(abs(x) < abs(y), y, x)), keep(select(abs(x) < abs(y), x, y))
    size = keep(call("hypot", x, y))
    high, low = keep(large * large), keep(small * small)
    lost = call("fma", large, large, -high) + call("fma", small, small, -low)
    near = call("log1p", high - 1 + low + lost) * 0.5
    return _number(select((size > 0.5) & (size < 2), near, call("log", size)), call("atan2", y, x))


def square_root(frame: Frame, number: Record) -> Record:
    keep = frame.builder.keep
    x, y = _parts(frame, number)
    one, shift = constant(x.type, 1), 2.0 ** (24 if x.type == "f32" else 54)
    # Scaled by an even power of two, away from overflow and from denormals.
    scale = keep(select((abs(x) > 1) | (abs(y) > 1), one * 0.5, one * shift))
    a, b = keep(abs(x) * scale * scale), keep(abs(y) * scale * scale)
    large = keep(call("sqrt", (call("hypot", a, b) + a) * 0.5) / scale)
    small = select(large <= 0, large, abs(y) / large * 0.5)
    small = keep(select(is_infinite(y), abs(y), small))
    large = keep(select(is_infinite(y), abs(y), large))
    return _number(select(x < 0, small, large), _signed(select(x < 0, large, small), y))


def power(frame: Frame, base: Record, exponent: Record) -> Record:
    return exponential(frame, binary(frame, "*", exponent, logarithm(frame, base)))
