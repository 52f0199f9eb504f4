"""Having LLVM turn a function's text into machine code, which is kept on disk."""

import contextlib
import ctypes
import dataclasses
import functools
import hashlib
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from jbandit._native.program import Unsupported

_ONE_AT_A_TIME = threading.Lock()
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


@functools.cache
def _llvm() -> Any:
    try:
        from llvmlite import binding
    except (ImportError, OSError) as error:
        raise Unsupported(f"llvmlite is not installed or does not load ({error})") from error
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding


@dataclasses.dataclass(frozen=True)
class Machine:
    """A CPU, in LLVM's words."""

    triple: str
    cpu: str
    features: str

    @classmethod
    @functools.cache
    def host(cls) -> Self:
        llvm = _llvm()
        if not (triple := llvm.get_process_triple()).startswith(("x86_64", "aarch64", "arm64")):
            raise Unsupported(f"it is written for x86-64 and ARM64, not for {triple}")
        features = ""
        with contextlib.suppress(RuntimeError):  # where the system does not list them
            features = llvm.get_host_cpu_features().flatten()
        return cls(triple, llvm.get_host_cpu_name(), features)

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    def compile(self, text: str) -> bytes:
        """An object file."""
        llvm = _llvm()
        target = llvm.Target.from_triple(self.triple)
        machine = target.create_target_machine(
            self.cpu, self.features, opt=2, reloc="pic", codemodel="small"
        )
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
            module.triple, module.data_layout = self.triple, str(machine.target_data)
            module.verify()
            tuning = llvm.create_pipeline_tuning_options(1)
            tuning.loop_unrolling = False
            builder = llvm.create_pass_builder(machine, tuning)
            builder.getModulePassManager().run(module, builder)
            return bytes(machine.emit_object(module))

    def routine(self, text: str, folder: Path | None) -> Callable[[int, int, int], None]:
        """The text's function `kernel`. ctypes frees the GIL while it runs."""
        llvm = _llvm()
        # The older linker may put code and constants 2 GiB apart, and then it aborts.
        jit, library = llvm.create_lljit_compiler(use_jit_link=True), llvm.JITLibraryBuilder()
        with _ONE_AT_A_TIME:  # as llvmlite works anyway; a second thread then finds the entry
            library.add_object_img(self._kept(text, folder)).add_current_process()
        try:
            linked = library.export_symbol("kernel").link(jit, "kernel")
        except RuntimeError as error:
            raise Unsupported(f"this system does not let it load code ({error})") from error
        function = _SIGNATURE(linked["kernel"])
        vars(function)["needs"] = linked, jit
        return function

    def _kept(self, text: str, folder: Path | None) -> bytes:
        """An entry starts with a digest of its name and its code, so a bad one is never run."""
        if folder is None:
            return self.compile(text)
        name = hashlib.sha256(repr((self, _llvm().llvm_version_info, text)).encode()).hexdigest()

        def sealed(code: bytes) -> bytes:
            return hashlib.sha256(name.encode() + code).digest() + code

        with contextlib.suppress(OSError):
            if (entry := (folder / name).read_bytes()) == sealed(entry[32:]):
                return entry[32:]
        code = self.compile(text)
        with contextlib.suppress(OSError):  # a full or read-only disk costs only time
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / name).write_bytes(sealed(code))
        return code
