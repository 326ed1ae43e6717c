"""What compiled code needs to hand work to another thread, and Numba does not offer."""

import ctypes
import sys
from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from slopewise.engine.compiled.jit import data_of

_ENTRY = numba.void, (numba.int64, numba.int64)  # Takes the arguments' address and a chunk.

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
llvmlite.binding.add_symbol("slopewise_give_way", ctypes.cast(_yield, ctypes.c_void_p).value)
#: Offer this core to any other thread that is waiting for it.
give_way = numba.types.ExternalFunction("slopewise_give_way", numba.int32())


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(data_of(context, builder, signature.args[0], arguments[0]), [arguments[1]])


@intrinsic
def read(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "seq_cst", 8)

    return numba.int64(array, numba.intp), generate


def _change(operation: str) -> Any:
    """An atomic change to an entry of an int64 array, which returns the value before it."""

    def change(_: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments)
            return builder.atomic_rmw(operation, address, arguments[2], "seq_cst")

        return numba.int64(array, numba.intp, numba.int64), generate

    return intrinsic(change)


add, exchange = _change("add"), _change("xchg")


@intrinsic
def job(typing: Any, work: Any, arguments: Any) -> Any:
    """Two addresses by which any thread can `run` `work(chunk, *arguments)`, whatever their types.

    They hold until the calling function returns.
    """
    call = typing.resolve_function_type(work, (numba.int64, *arguments), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        frame, convention = cgutils.alloca_once_value(builder, values[1]), context.call_conv
        name = builder.module.get_unique_name("entry")
        entry = ir.Function(builder.module, convention.get_function_type(*_ENTRY), name)
        entry.linkage, inner = "internal", ir.IRBuilder(entry.append_basic_block())
        address, chunk = convention.get_arguments(entry)
        unpacked = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(address, frame.type)))
        context.get_function(work, call)(inner, [chunk, *unpacked])
        convention.return_native_none(inner)
        addresses = [builder.ptrtoint(each, ir.IntType(64)) for each in (entry, frame)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return numba.types.UniTuple(numba.int64, 2)(work, arguments), generate


@intrinsic
def run(_: Any, entry: Any, address: Any, chunk: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = context.call_conv.get_function_type(*_ENTRY).as_pointer()
        function = builder.inttoptr(values[0], kind)
        context.call_conv.call_function(builder, function, *_ENTRY, values[1:])

    return numba.void(numba.int64, numba.int64, numba.int64), generate
