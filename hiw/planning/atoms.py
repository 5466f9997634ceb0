"""Sets of atoms as Python integers, with a bit for each atom that is true."""

from collections.abc import Sequence

import numpy as np


def atoms_in(features: int) -> list[int]:
    """The positions of the set bits, rising."""
    atoms = []
    while features:
        lowest = features & -features
        atoms.append(lowest.bit_length() - 1)
        features ^= lowest
    return atoms


def pack_atoms(sets: Sequence[int]) -> np.ndarray:
    """A row of bytes for each set, for a checkpoint."""
    size = max(sets, default=0).bit_length() // 8 + 1
    data = b"".join(features.to_bytes(size, "little") for features in sets)
    return np.frombuffer(data, np.uint8).reshape(-1, size)


def unpack_atoms(rows: np.ndarray) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in rows]
