"""The parameters of each primitive that its rule accounts for. Any other is refused.

A rule accounts for a parameter by reading it, or because the shapes and types of the step already
say the same, or because it is a hint that changes no result.
"""

from collections.abc import Mapping
from typing import Any

_HINTS = "indices_are_sorted unique_indices"
_BY_RULE = {
    "argmax argmin": "axes index_dtype",
    "bitcast_convert_type": "new_dtype",
    "broadcast_in_dim": "broadcast_dimensions shape",
    "concatenate": "dimension",
    "cond": "branches branches_platforms",
    "convert_element_type": "new_dtype weak_type",
    "cummax cummin cumprod cumsum": "axis reverse",
    "dot_general": "dimension_numbers preferred_element_type",
    "dynamic_slice": "slice_sizes",
    "gather": f"dimension_numbers fill_value mode slice_sizes {_HINTS}",
    "integer_pow": "y",
    "iota": "dimension dtype shape",
    "pad": "padding_config",
    "platform_index": "platforms",
    "reduce": "computation dimensions jaxpr",
    "reduce_and reduce_max reduce_min reduce_or reduce_prod reduce_sum reduce_xor": "axes",
    "reshape": "dimensions new_sizes",
    "rev squeeze": "dimensions",
    "round": "rounding_method",
    "scan": "ft_in ft_out jaxpr length linear num_carry num_consts reverse unroll",
    "scatter scatter-add scatter-max scatter-min scatter-mul scatter-sub": (
        f"dimension_numbers mode update_jaxpr {_HINTS}"
    ),
    "slice": "limit_indices start_indices strides",
    "sort": "dimension is_stable num_keys",
    "split": "axis sizes",
    "stack unstack": "axis",
    "tile": "reps",
    "transpose": "permutation",
    "while": "body_jaxpr body_nconsts cond_jaxpr cond_nconsts",
}
_KNOWN = {name: known.split() for names, known in _BY_RULE.items() for name in names.split()}


def unread(primitive: str, params: Mapping[str, Any]) -> str | None:
    """The first parameter that is set, and that the primitive's rule knows nothing of."""
    given = (k for k, x in params.items() if x is not None and not (isinstance(x, tuple) and not x))
    return next((name for name in given if name not in _KNOWN.get(primitive, ())), None)
