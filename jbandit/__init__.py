"""A JAX simulator for bandits with differential privacy, contexts, graphs and two levels of arms.

`__init__.pyi` lists the public names. Each is imported on first use, because JAX, xarray and
matplotlib take seconds to load and `jbandit --help` needs none of them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.3.0"
