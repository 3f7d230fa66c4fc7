"""The `.npy` format, without the copies that `numpy.load` and `numpy.save` make."""

import io
import math
import mmap
from tokenize import TokenError
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.lib import format
from numpy.typing import NDArray


def header_and_data(array: NDArray[Any]) -> tuple[bytes, memoryview]:
    """Return the two parts of the file that `numpy.save` would write. Objects are a `TypeError`."""
    array, header = np.ascontiguousarray(array), io.BytesIO()
    format.write_array_header_1_0(header, format.header_data_from_array_1_0(array))
    return header.getvalue(), array.reshape(-1).view(np.uint8).data


def array_in(mapped: mmap.mmap) -> NDArray[Any]:
    """Return a view of the file's array. Any damage that shows is a `ValueError`."""
    file = cast(BinaryIO, mapped)
    is_version_1 = format.read_magic(file) == (1, 0)
    read_header = format.read_array_header_1_0 if is_version_1 else format.read_array_header_2_0
    try:
        shape, is_fortran, dtype = read_header(file)
    except (ValueError, SyntaxError, TokenError, TypeError) as error:
        raise ValueError("its header is damaged") from error
    if dtype.hasobject:
        raise ValueError("it holds Python objects, which could run code")
    held, stated = len(mapped) - mapped.tell(), math.prod(shape) * dtype.itemsize
    if held != stated:
        raise ValueError(f"it holds {held:,} bytes of data, but its header states {stated:,}")
    array = np.frombuffer(mapped, dtype, offset=mapped.tell())
    return array.reshape(shape, order="F" if is_fortran else "C")
