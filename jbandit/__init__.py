"""A JAX simulator for bandits with differential privacy, contexts, graphs and two levels of arms.

`__init__.pyi` lists the public names. Each is imported on first use, because JAX, xarray and
matplotlib take seconds to load and `jbandit --help` needs none of them.
"""

import lazy_loader

from jbandit import sources as _sources  # noqa: F401  (it notes the files as they are now)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.4.0"
