"""What kernels are made of. Nothing outside this package imports numba or llvmlite."""
