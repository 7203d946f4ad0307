"""Quantities of a repaired surface. Each asks for its own inputs, and most are remembered."""
