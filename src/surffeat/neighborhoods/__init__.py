"""Which vertices are near which: rings, balls, nearest points and even samples."""
