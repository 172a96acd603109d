"""The rules of this package, in their order. Only a model that is quantised imports them."""

from lanewise._passes.quantize import dynamic, gemm, linear, lookup, movement, weights

RULES = (*linear.RULES, *gemm.RULES, *dynamic.RULES, *lookup.RULES, *movement.RULES)
WEIGHT_RULES = weights.RULES  # For the products that `RULES` leave in floats.
