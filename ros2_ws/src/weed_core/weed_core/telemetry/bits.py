"""Numbers in as few bits as they need."""

import numpy as np
from numpy.typing import NDArray

_MAX_BITS = 32


class BitWriter:
    def __init__(self) -> None:
        self._parts: list[str] = []

    def fixed(self, value: int, bits: int) -> None:
        if not 0 <= value < 1 << bits:
            raise ValueError(f"{value} does not fit {bits} bits")
        self._parts.append(format(value | 1 << bits, "b")[1:])

    def number(self, value: int, usual_bits: int = 0) -> None:
        """Exponential Golomb code."""
        digits = format(value + (1 << usual_bits), "b")
        self._parts.append("0" * (len(digits) - usual_bits - 1) + digits)

    def signed(self, value: int, usual_bits: int = 0) -> None:
        self.number(2 * value if value >= 0 else -2 * value - 1, usual_bits)

    def similar(self, values: NDArray[np.int64]) -> None:
        """Their median, and Rice codes of how far each is from it."""
        median = int(np.sort(values)[len(values) // 2])
        self.number(median, 2)
        if len(values) == 1:
            return
        gaps = np.where(values >= median, 2 * (values - median), 2 * (median - values) - 1)
        shifts = np.arange(int(gaps.max()).bit_length() + 1)
        shift = int(np.argmin(((gaps[:, None] >> shifts) + shifts).sum(axis=0)))
        self.number(shift)
        for gap in gaps.tolist():
            self._parts.append("0" * (gap >> shift) + format(gap % (1 << shift) | 1 << shift, "b"))

    def to_bytes(self) -> bytes:
        bits = "".join(self._parts)
        length = -(-len(bits) // 8)
        return int(bits.ljust(8 * length, "0"), 2).to_bytes(length, "big")


class BitReader:
    """Raises ValueError where the bits run out, or a number is absurdly large."""

    def __init__(self, data: bytes) -> None:
        self._bits = "".join(map("{:08b}".format, data))
        self._place = 0

    @property
    def has_more(self) -> bool:
        return self._place < len(self._bits)

    def skip_to_next_byte(self) -> None:
        self._place += -self._place % 8

    def fixed(self, bits: int) -> int:
        start, self._place = self._place, self._place + bits
        if bits > _MAX_BITS or self._place > len(self._bits):
            raise ValueError("a number is cut short or too large")
        return int(self._bits[start : self._place] or "0", 2)

    def number(self, usual_bits: int = 0) -> int:
        bits = self._zeros() + usual_bits
        return (1 << bits | self.fixed(bits)) - (1 << usual_bits)

    def signed(self, usual_bits: int = 0) -> int:
        return _unfolded(self.number(usual_bits))

    def similar(self, count: int) -> NDArray[np.int64]:
        median = self.number(2)
        if count == 1:
            return np.array([median])
        shift = self.number()
        gaps = ((self._zeros(), self.fixed(shift)) for _ in range(count))
        values = np.array([median + _unfolded(high << shift | low) for high, low in gaps])
        if values.min() < 0:
            raise ValueError("a count is negative")
        return values

    def _zeros(self) -> int:
        """Takes the 1 after them too."""
        start, self._place = self._place, self._bits.index("1", self._place) + 1
        return self._place - start - 1


def _unfolded(number: int) -> int:
    return -(number + 1) // 2 if number % 2 else number // 2
