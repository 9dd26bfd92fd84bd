"""A handler for XLA's foreign function interface, which calls Python with arrays in place.

The structures follow XLA's stable C interface, up to the last member that is used here.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

TARGET = "fencil"
Kernel = Callable[[list[NDArray[Any]], list[NDArray[Any]]], None]

_VERSION = (0, 1)
_METADATA_EXTENSION = 1
_INVALID_ARGUMENT = 3
_CODES = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
_DTYPES = dict(enumerate(map(np.dtype, _CODES), start=1))
_Address, _Int, _Count = ctypes.c_void_p, ctypes.c_int, ctypes.c_int64


def _structure(**members: Any) -> Any:
    """Each structure starts with its size, and nearly each goes on with a list of extensions."""
    fields = [("size", ctypes.c_size_t), *members.items()]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


_Version = _structure(extensions=_Address, major=_Int, minor=_Int)
_Metadata = _structure(version=_Version, traits=ctypes.c_uint32)
_Extension = _structure(kind=_Int, next=_Address, metadata=ctypes.POINTER(_Metadata))
_NewError = _structure(extensions=_Address, message=ctypes.c_char_p, code=_Int)
_Api = _structure(
    extensions=_Address,
    version=_Version,
    internal=_Address,
    create_error=ctypes.CFUNCTYPE(_Address, ctypes.POINTER(_NewError)),
)
_Buffer = _structure(
    extensions=_Address, dtype=_Int, data=_Address, rank=_Count, shape=ctypes.POINTER(_Count)
)
_Buffers = _structure(
    extensions=_Address, count=_Count, kinds=_Address, items=ctypes.POINTER(ctypes.POINTER(_Buffer))
)


class _Scalar(ctypes.Structure):
    _fields_ = (("dtype", _Int), ("value", ctypes.POINTER(_Count)))


_Attributes = _structure(
    extensions=_Address,
    count=_Count,
    kinds=_Address,
    names=_Address,
    items=ctypes.POINTER(ctypes.POINTER(_Scalar)),
)
_Frame = _structure(
    extensions=ctypes.POINTER(_Extension),
    api=ctypes.POINTER(_Api),
    context=_Address,
    stage=_Int,
    arguments=_Buffers,
    results=_Buffers,
    attributes=_Attributes,
)

# XLA may run a computation at any later time, so a kernel is never dropped.
_kernels: list[Kernel] = []


def _arrays(buffers: Any) -> list[NDArray[Any]]:
    arrays = []
    for pointer in buffers.items[: buffers.count]:
        buffer = pointer.contents
        dtype, shape = _DTYPES[buffer.dtype], tuple(buffer.shape[: buffer.rank])
        size = dtype.itemsize * int(np.prod(shape))
        memory: Any = (ctypes.c_char * size).from_address(buffer.data) if size else bytearray()
        arrays.append(np.frombuffer(memory, dtype).reshape(shape))
    return arrays


@ctypes.CFUNCTYPE(_Address, ctypes.POINTER(_Frame))  # type: ignore[untyped-decorator]
def _handle(pointer: Any) -> Any:
    frame = pointer.contents
    if frame.extensions and frame.extensions.contents.kind == _METADATA_EXTENSION:
        metadata = frame.extensions.contents.metadata.contents
        metadata.version = _Version(ctypes.sizeof(_Version), None, *_VERSION)
        metadata.traits = 0
        return None
    try:
        kernel = _kernels[frame.attributes.items[0].contents.value[0]]
        kernel(_arrays(frame.arguments), _arrays(frame.results))
    except BaseException as error:
        message = (str(error) or type(error).__name__).encode(errors="replace")
        made = _NewError(ctypes.sizeof(_NewError), None, message, _INVALID_ARGUMENT)
        return frame.api.contents.create_error(ctypes.byref(made))
    return None


@functools.cache
def _register() -> None:
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(_handle), platform="cpu")


def add_kernel(kernel: Kernel) -> np.int64:
    """Returns the one attribute that a call of the target needs to run this kernel."""
    _register()
    _kernels.append(kernel)
    return np.int64(len(_kernels) - 1)
