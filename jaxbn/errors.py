"""The error and the warning that jaxbn addresses to its user."""


class JaxbnError(ValueError):
    """Bad input. The message is one line that names the cause and the cure."""


class JaxbnWarning(UserWarning):
    """The call went on, but its result may not be what was meant."""
