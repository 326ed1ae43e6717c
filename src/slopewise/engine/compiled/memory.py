"""Telling the processor how memory will be used."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from slopewise.engine.arrays import Array
from slopewise.engine.compiled.jit import data_of, jitable

_INT32, _LINE = ir.IntType(32), ir.VectorType(ir.IntType(64), 8)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the element at a flat index, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        element = builder.gep(data_of(context, builder, array, arguments[0]), [arguments[1]])
        address = builder.bitcast(element, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return numba.void(array, numba.intp), generate


@jitable
def stream(source: Array, destination: Array) -> None:
    """Copy whole cache lines straight to memory, which spares reading what they replace.

    `destination` must begin a line, unless it is shorter than `source`. Other threads see the
    lines after this one's next atomic operation.
    """
    if len(destination) < len(source):
        for i in range(len(destination)):
            destination[i] = source[i]
    else:
        for line in range(len(source) * source.itemsize // 64):
            _stream_line(source, destination, line)


@intrinsic
def _stream_line(_: Any, source: Any, destination: Any, line: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        here, there = (
            builder.gep(data_of(context, builder, kind, array, _LINE), [arguments[2]])
            for kind, array in zip((source, destination), arguments, strict=False)
        )
        store = builder.store(builder.load(here, align=4), there, align=64)
        store.set_metadata("nontemporal", builder.module.add_metadata([_INT32(1)]))

    return numba.void(source, destination, numba.intp), generate
