"""Sparse symmetric matrices: their ordering, Cholesky factor and lowest eigenpairs."""
