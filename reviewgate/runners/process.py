"""Run child processes that never outlive their time limit or an interrupt, and never see a host's token.

The hook imports this module on every push, so it imports no library.
"""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

T = TypeVar("T")

NOT_FOUND = 127
"""The shell's exit status for a missing program. `run` gives it for an argument list too."""
MAX_OUTPUT = 512 * 2**20

_TOKENS = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_PAT"),
    *("GL_TOKEN", "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GITLAB_PRIVATE_TOKEN", "CI_JOB_TOKEN"),
)
# Inherited from a hook, these would point the git commands of a project's tests at the user's repository.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_GRACE = 1.0
_stopping = threading.Event()


class Finished(NamedTuple):
    """How a child ended, and what it wrote."""

    status: int
    stdout: bytes = b""
    stderr: bytes = b""
    stopped: str | None = None
    """Why the child was ended, such as `did not finish within 600 s`."""

    def failure(self) -> str:
        """Say how the child ended and quote its last lines, in words that follow the command's name."""
        if self.stopped:
            return self.stopped
        ended = f"exited with status {self.status}"
        if self.status < 0:
            ended = f"was killed by signal {-self.status}"
        words = " ".join(tail(self.stderr.strip() or self.stdout, 3, 300).split())
        return f"{ended}: {words}" if words else ended


def tail(output: bytes, lines: int, characters: int) -> str:
    """Return the end of a child's output, without colour codes."""
    from reviewgate.decoding.text import decode

    # Whole lines are decoded, because half a character would make valid UTF-8 look like Windows-1252.
    end = output[output.rfind(b"\n", 0, -8 * characters) + 1 :]
    text = re.sub(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)", "", decode(end).text[-8 * characters :])
    return "\n".join(text.rstrip().splitlines()[-lines:])[-characters:]


def run(
    command: str | Sequence[str],
    *,
    cwd: Path,
    timeout: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    merge_output: bool = False,
) -> Finished:
    """Run a shell line or an argument list in a process group of its own, and leave none of it running."""
    import tempfile

    if _stopping.is_set():
        raise KeyboardInterrupt
    # A file, unlike a pipe, cannot block us when the child does not read it.
    with interruptible(), tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        try:
            child = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=cwd,
                env=child_environment(_GIT_PLACES) | dict(env or {}),
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            return Finished(status=NOT_FOUND, stderr=f"{error.filename}: {error.strerror}".encode())
        try:
            out, err = _Reader(child.stdout), _Reader(child.stderr)
            stopped = _wait(child, timeout, (out, err))
        finally:
            _end(child)
    return Finished(status=child.returncode, stdout=out.result(), stderr=err.result(), stopped=stopped)


def has_ended(pid: str) -> bool:
    """Tell whether the process with this id is certain to be gone."""
    with suppress(PermissionError, OverflowError, ValueError):
        try:
            if os.name == "posix":  # Elsewhere this call ends the process.
                os.kill(int(pid), 0)
        except ProcessLookupError:
            return True
    return False


def child_environment(without: Sequence[str] = ()) -> dict[str, str]:
    """Return this process's environment, less the hosts' tokens and the variables in `without`."""
    withheld = {*token_variables(), *without}
    return {name: value for name, value in os.environ.items() if name not in withheld}


def token_variables() -> list[str]:
    """Name the hosts' tokens that are set, and every variable that repeats one."""
    tokens = {name: os.environ[name] for name in _TOKENS if name in os.environ}
    secrets = [value for value in tokens.values() if len(value) >= 8]
    copies = os.environ.items() if secrets else ()
    return list({*tokens, *(name for name, value in copies if any(secret in value for secret in secrets))})


@contextmanager
def tokens_hidden() -> Iterator[None]:
    """Take the tokens out of the environment while a library starts a child in its own way."""
    hidden = {name: os.environ.pop(name) for name in token_variables()}
    try:
        yield
    finally:
        os.environ.update(hidden)


def in_parallel(tasks: Sequence[Callable[[], T]], workers: int = 8) -> list[T]:
    """Return the tasks' results in order. An interrupt or an error first ends every task's children."""
    from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

    with interruptible():
        pool = ThreadPoolExecutor(workers)
        try:
            futures = [pool.submit(task) for task in tasks]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
            return [future.result() for future in futures]
        except BaseException:
            _stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            if threading.current_thread() is threading.main_thread():
                _stopping.clear()


@contextmanager
def interruptible() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise `KeyboardInterrupt`, so that they clean up as Ctrl-C does."""
    on_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if on_main and hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP until the block is done."""
    on_main = threading.current_thread() is threading.main_thread()
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if on_main and hasattr(signal, name)]
    caught: list[int] = []
    handlers = {n: signal.signal(getattr(signal, n), lambda number, _: caught.append(number)) for n in names}
    try:
        yield
    finally:
        for name, handler in handlers.items():
            signal.signal(getattr(signal, name), handler)
        if caught:
            signal.raise_signal(caught[0])


class _Reader:
    def __init__(self, stream: IO[bytes] | None) -> None:
        self.size = 0
        self._chunks: list[bytes] = []
        self._thread = threading.Thread(target=self._read, args=(stream,), daemon=True)
        self._thread.start()

    def _read(self, stream: IO[bytes] | None) -> None:
        if stream:
            with stream:
                while self.size <= MAX_OUTPUT and (chunk := os.read(stream.fileno(), 2**16)):
                    self._chunks.append(chunk)
                    self.size += len(chunk)

    def result(self) -> bytes:
        self._thread.join(2 * _GRACE)  # A daemon that left the group may hold the pipe open for ever.
        return b"".join(self._chunks)


def _wait(child: "subprocess.Popen[bytes]", timeout: float, readers: Sequence[_Reader]) -> str | None:
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.05)
        if _stopping.is_set():
            raise KeyboardInterrupt
        if any(reader.size > MAX_OUTPUT for reader in readers):
            return f"wrote more than {MAX_OUTPUT // 2**20} MiB"
        if child.returncode is not None:
            return None
        if time.monotonic() > deadline:
            return f"did not finish within {timeout:g} s"


def _end(child: "subprocess.Popen[bytes]") -> None:
    """End the child's process group. SIGTERM comes first, so that it can end groups of its own."""
    if os.name == "nt":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        try:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGTERM)
                deadline = time.monotonic() + _GRACE
                while time.monotonic() < deadline:
                    child.poll()
                    os.killpg(child.pid, 0)  # A shell ends at once, so wait until this finds no member.
                    time.sleep(0.01)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
    child.wait()
