"""Compiles a JAX function to one CPU routine that runs it for many lanes side by side.

It does what `jit(vmap(function))` does, but each number of the function becomes a vector with an
entry for each lane, and loops stay inside the routine. Read it in this order:

    program      a jaxpr as a flat list of steps, and `algebra`, which simplifies them
    entries      steps that change one entry of an array, and what a loop need not compute again
    parameters   what each primitive's rule accounts for; a step with more is refused
    values       LLVM's instructions, as operators on numbers
    arrays       arrays of those numbers, in registers or in memory
    arithmetic   the elementwise primitives, with `functions` for exp, log and their kin
    indexing     the primitives that move elements, and `reductions`, which combine them
    control      loops and branches, under a mask of the lanes that take part
    kernel       the routine's arguments and results, and `machine`, which has LLVM compile it
"""

from jbandit._native.kernel import Kernel
from jbandit._native.program import Unsupported

__all__ = ["Kernel", "Unsupported"]
