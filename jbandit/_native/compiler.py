"""LLVM's text to an object file. As a script it imports nothing but llvmlite, and starts fast."""

import functools
import sys
from typing import Any

# A first line that asks for half the time to compile, and code that may be a third slower.
IN_HASTE = "; in haste\n"
VECTORISE = "; vectorise\n"  # one for code that has no vectors of its own


@functools.cache
def loaded() -> Any:
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding


def object_file(text: str, triple: str, cpu: str, features: str) -> bytes:
    llvm = loaded()
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine(cpu, features, opt=2, reloc="pic", codemodel="small")
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = triple, str(machine.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(2 if text.startswith(VECTORISE) else 1)
        tuning.loop_unrolling, tuning.loop_vectorization = False, text.startswith(VECTORISE)
        builder = llvm.create_pass_builder(machine, tuning)
        passes = builder.getModulePassManager()
        if text.startswith(IN_HASTE):
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
        passes.run(module, builder)
        return bytes(machine.emit_object(module))


if __name__ == "__main__":
    sys.stdout.buffer.write(object_file(sys.stdin.read(), *sys.argv[1:]))
