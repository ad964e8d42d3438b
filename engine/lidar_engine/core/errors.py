"""Mistakes that a user can mend. Front ends show their text, never a traceback."""


class UserError(Exception):
    """The message names the cause and, where there is one, the fix."""


class ConfigError(UserError):
    """A settings file can't be used."""


def first_cause(error: BaseException) -> BaseException:
    """The exception inside the groups that task groups wrap it in."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
