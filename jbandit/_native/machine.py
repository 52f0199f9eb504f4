"""Having LLVM turn a function's text into machine code, which is kept on disk."""

import contextlib
import ctypes
import dataclasses
import functools
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from jbandit._native import compiler
from jbandit._native.program import Unsupported
from jbandit.cache import kept

_COMPILING = threading.Lock()
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


def _llvm() -> Any:
    try:
        return compiler.loaded()
    except (ImportError, OSError) as error:
        raise Unsupported(f"llvmlite is not installed or does not load ({error})") from error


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
        """An object file.

        llvmlite does one thing at a time in a process, so if it is busy, another process helps.
        """
        if _COMPILING.locked():
            command = [sys.executable, "-P", compiler.__file__, *dataclasses.astuple(self)]
            with contextlib.suppress(OSError, subprocess.CalledProcessError):
                return subprocess.check_output(
                    command, input=text.encode(), stderr=subprocess.DEVNULL
                )
        with _COMPILING:
            return compiler.object_file(text, *dataclasses.astuple(self))

    def routine(self, text: str, folder: Path | None) -> Callable[[int, int, int], None]:
        """The text's function `kernel`. ctypes frees the GIL while it runs."""
        llvm = _llvm()
        key = repr((self, llvm.llvm_version_info, text)).encode()
        code = kept(folder, key, lambda: self.compile(text))
        library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        try:
            # The older linker may put code and constants 2 GiB apart, and then it aborts.
            jit = llvm.create_lljit_compiler(use_jit_link=True)
            linked = library.export_symbol("kernel").link(jit, "kernel")
        except RuntimeError as error:
            raise Unsupported(f"this system does not let it load code ({error})") from error
        function = _SIGNATURE(linked["kernel"])
        vars(function)["needs"] = linked, jit
        return function
