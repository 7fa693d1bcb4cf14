"""The error that users can act on."""


class InputError(ValueError):
    """A file, an option or a tensor is not what tdenoise needs. The message names the cause in one line."""
