"""A run that cannot judge takes an earlier run's reports out of `--out`, where they would pass for its own.

They stay until then, because the run may read one as an input or as its baseline.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from reviewgate.writers import OUT_FILES


def out_folder(words: Sequence[str]) -> str | None:
    """The value of `--out`, found without the parser, which may refuse the other words."""
    folder = None
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word == "--":
            break
        if word == "--out" or word.startswith("--out="):
            folder = following if word == "--out" else word.partition("=")[2]
    return folder


@contextmanager
def removed_on_failure(folder: str | Path | None, words: Sequence[str]) -> Iterator[Callable[[], None]]:
    """Remove the reports that are there now, on an exception, a signal or a call of what this yields.

    One that `words` name may be the user's only copy, so it is renamed instead.
    """
    paths = [Path(folder, name) for name in OUT_FILES.values()] if folder else []
    old = {path: stamp for path in paths if (stamp := _stamp(path))}

    def remove() -> None:
        named = {os.path.realpath(form) for word in words for form in (word, word.partition("=")[2])}
        for path in (path for path, stamp in old.items() if _stamp(path) == stamp):
            with suppress(OSError):  # The run's own error is the one to tell.
                if os.path.realpath(path) in named:
                    path.replace(f"{path}.old")
                else:
                    path.unlink()

    endings = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    handling = old and threading.current_thread() is threading.main_thread()
    handled = [each for each in endings if handling and signal.getsignal(each) == signal.SIG_DFL]
    for each in handled:
        signal.signal(each, signal.default_int_handler)
    try:
        yield remove
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):  # That is `--help`.
            remove()
        raise
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
