"""The one exception that reaches users as a message."""


class ReviewgateError(Exception):
    """Something that the user can put right. The CLI prints it without a traceback and exits 2."""

    def __init__(self, cause: str, *, remedy: str | None = None, where: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.where = where
        """The file, the place in it, or both: `config.yaml, line 4`."""

    def __str__(self) -> str:
        text = f"{self.where}: {self.cause}" if self.where else self.cause
        return f"{text.rstrip('.')}. {self.remedy}" if self.remedy else text


def capitalised(message: str) -> str:
    """An error's message where no `error:` precedes it. Unlike `str.capitalize`, this spares the rest."""
    return message[:1].upper() + message[1:]
