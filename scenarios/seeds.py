"""One seed, split into named streams, so that no draw depends on the order of work."""

from hashlib import blake2b

import numpy as np


def stream_seed(seed: int, *names: str | int) -> int:
    """A 31-bit seed for libraries that take no generator."""
    return int(stream(seed, *names).integers(2**31))


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """The random stream with this name, such as `stream(seed, "gnss", trip)`."""
    name = "\0".join(str(part) for part in (seed, *names))
    return np.random.default_rng(int.from_bytes(blake2b(name.encode(), digest_size=16).digest()))
