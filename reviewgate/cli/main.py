"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import sys
from collections.abc import Sequence

from reviewgate.cli.parser import COMMANDS, main_parser, parse_command
from reviewgate.model.errors import ReviewgateError

COULD_NOT_JUDGE = 2
INTERRUPTED = 130


def run() -> None:
    """The `reviewgate` program."""
    gc.disable()  # We build millions of objects and almost no cycles, and collecting would double the time.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode, errors="replace"))  # noqa: SIM115, PTH123
    status = main(sys.argv[1:])
    gc.freeze()  # Spares the collection at exit.
    sys.exit(status)


def main(argv: Sequence[str]) -> int:
    try:
        if not any(word.startswith("--out") for word in argv):
            return _dispatch(argv)
        from reviewgate.cli.old_reports import out_folder, removed_on_failure

        with removed_on_failure(out_folder(argv), argv) as remove:
            if (status := _dispatch(argv)) not in (0, 1):
                remove()
            return status
    except ReviewgateError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        _fail("interrupted.")
        return INTERRUPTED
    except OSError as error:
        return _fail(
            f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
        )
    except Exception as error:
        # Python would exit 1, which callers take for "blocked".
        return _fail(internal_error(error))


def internal_error(error: Exception) -> str:
    """The message for a bug of ours. REVIEWGATE_DEBUG also prints its traceback."""
    if os.environ.get("REVIEWGATE_DEBUG"):
        import traceback

        traceback.print_exception(error)
    return f"internal error: {error!r}. Run again with REVIEWGATE_DEBUG=1, and report the output."


def _dispatch(argv: Sequence[str]) -> int:
    if argv and argv[0] == "help":
        argv = [*argv[1:2], "--help"]
    if argv and argv[0] in COMMANDS:
        args = parse_command(argv[0], argv[1:])
        status: int = args.run(args)
        return status
    if argv and not argv[0].startswith("-"):
        from reviewgate.store.shapes import suggest

        raise ReviewgateError(f"unknown command `{argv[0]}`", remedy=suggest(argv[0], COMMANDS))
    parser = main_parser()
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
    return COULD_NOT_JUDGE


def _fail(message: str) -> int:
    from reviewgate.cli.output import tell

    tell(f"error: {message}")
    return COULD_NOT_JUDGE
