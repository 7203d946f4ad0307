"""What surffeat raises and warns with."""


class SurfaceError(ValueError):
    """Bad input. The message names the cause and the file, line, vertex or face."""


class InvalidRowsWarning(UserWarning):
    """Some rows could not be computed. They hold zeros and are False in `Features.valid`."""
