"""Nested states as HDF5 files, with no pickle. A file is read only if every checksum holds.

A state is made of dicts, lists, JSON scalars and NumPy arrays. The dataset "manifest" holds it as
JSON, with each array replaced by the name and CRC-32 of a dataset.
"""

import json
import zlib
from pathlib import Path
from typing import Any

import h5py
import numpy as np

State = dict[str, Any]

# A larger array is mapped, or loading a replay would take twice the replay's memory.
_LARGEST_READ_BYTES = 2**26


class DamagedCheckpoint(Exception):
    pass


def write(path: Path, state: State) -> None:
    # Through a Python file, so that a full disk is an OSError and not a crash inside HDF5.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:

        def store(value: np.ndarray | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"array{len(file)}"
            file[name] = value
            return {"$array": name, "crc32": _checksum(value)}

        manifest = np.frombuffer(json.dumps(state, default=store).encode(), np.uint8)
        file["manifest"] = manifest
        file.attrs["crc32"] = _checksum(manifest)


def read(path: Path) -> State:
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            require_self_contained(file)

            def load(name: str, crc32: int) -> np.ndarray:
                array = _array(file[name], path)
                if _checksum(array) != crc32:
                    raise ValueError(f"the checksum of {name} is wrong")
                return array

            return json.loads(
                load("manifest", file.attrs["crc32"]).tobytes(),
                object_hook=lambda d: load(d["$array"], d["crc32"]) if "$array" in d else d,
            )
    except Exception as error:  # h5py raises many kinds, depending on which bytes were hit.
        raise DamagedCheckpoint(str(error)) from error


def require_self_contained(file: h5py.File) -> None:
    """Raises ValueError if reading this file, which may be a stranger's, would read another."""

    def leads_outside(name: str, link: Any) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        item = file[name]
        is_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return name if is_elsewhere else None

    if name := file.visititems_links(leads_outside):
        raise ValueError(f"{name} is an external link")


def check_weights_file(path: Path) -> None:
    with h5py.File(path, "r") as file:
        require_self_contained(file)


def _array(dataset: h5py.Dataset, path: Path) -> np.ndarray:
    if dataset.nbytes <= _LARGEST_READ_BYTES:
        return np.asarray(dataset[()])
    return np.asarray(np.memmap(path, dataset.dtype, "c", dataset.id.get_offset(), dataset.shape))


def _checksum(array: np.ndarray) -> int:
    description = f"{array.dtype.str}{array.shape}".encode()
    return zlib.crc32(np.ascontiguousarray(array).data, zlib.crc32(description))
