"""Records of sums, which workers make driver by driver."""

from typing import Self


class Sums:
    """A dataclass that adds up field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )
