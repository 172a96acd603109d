"""Recognises the operators that exporters spell out, and drops what computes nothing."""

from lanewise._passes.patterns import activations, attention, decoder, heads, norms, tidy

RULES = (*tidy.RULES, *activations.RULES, *norms.RULES, *attention.RULES, *heads.RULES, *decoder.RULES)
