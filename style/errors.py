"""The one exception that users see."""


class StyleError(Exception):
    """A fault that the user can mend. The message is one line: the cause, then the fix."""


def reason(error: BaseException) -> str:
    """An exception's text on one line, without the errno and path that OSError adds."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())
