"""Run `reviewgate` in a fork of a process that has already imported it.

Starting Python and importing take longer than most commands do. A fork is still a process of its own,
with its own folder, environment, pipes and exit status. Set REVIEWGATE_TEST_NO_FORK=1 to start a new
interpreter for every command, which also proves that each command imports what it needs.
"""

import atexit
import gc
import importlib
import inspect
import json
import os
import pickle
import pkgutil
import re
import runpy
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache

READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "GIT_PYTHON")
"""Python or a library reads these variables once, so a fork would not notice a change to them."""
LIBRARIES = (
    "charset_normalizer",
    "concurrent.futures.thread",
    "difflib",
    "encodings.idna",
    "filelock",
    "git",
    "httpx",
    "httpcore",
    "jinja2",
    "junit_xml",
    "markdown_it",
    "platformdirs",
    "wcwidth",
    "yaml",
    "sarif_om",
    "jschema_to_python.to_json",
    "pygments.lexers.python",
)
"""These are slow to import, and the package imports them only inside functions."""
re._MAXCACHE = 10_000  # One process serves every command here, and together they have more than 512 patterns.
_ENV = {name: text for name, text in os.environ.items() if not name.startswith(("GIT_", "PYTHONDONTWRITE"))}


def run_reviewgate(args, *, cwd, stdin, env, fork=True):
    """Run the command to its end, and return what `subprocess.run` would."""
    command = [sys.executable, "-m", "reviewgate", *args]
    if fork and hasattr(os, "fork") and not os.environ.get("REVIEWGATE_TEST_NO_FORK"):
        server = _server()
        if _start_conditions(env) == server.conditions and server.idle.acquire(blocking=False):
            try:
                return subprocess.CompletedProcess(command, *server.run(args, cwd, stdin, env))
            finally:
                server.idle.release()
    return subprocess.run(command, cwd=cwd, input=stdin, env=env, capture_output=True, encoding="utf-8")


def _start_conditions(env):
    variables = {name: value for name, value in env.items() if name.startswith(READ_AT_START)}
    return variables, shutil.which("git", path=env.get("PATH"))


class _Server:
    """The tests' end of the connection to the process that forks."""

    def __init__(self):
        self.conditions = _start_conditions(_ENV)
        self.idle = threading.Lock()
        self.socket, theirs = socket.socketpair()
        with theirs:
            # The forks inherit Python's stream objects, so these must be pipes, as the forks' own are.
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            self.process = subprocess.Popen(command, env=_ENV, pass_fds=[theirs.fileno()], **pipes)
        self.answers = self.socket.makefile("rb")
        assert self.answers.readline(), self.process.communicate()[1].decode()
        atexit.register(self.close)

    def close(self):
        self.answers.close()
        self.socket.close()
        self.process.communicate()

    def run(self, args, cwd, stdin, env):
        (its_in, feed), (out, its_out), (err, its_err) = os.pipe(), os.pipe(), os.pipe()
        socket.send_fds(self.socket, [b"!"], [its_in, its_out, its_err])
        for descriptor in (its_in, its_out, its_err):
            os.close(descriptor)
        self.socket.sendall(json.dumps([args, cwd, env], default=os.fspath).encode() + b"\n")
        pid = int(self.answers.readline())
        try:
            texts = _communicate(feed, (stdin or "").encode(), out, err)
        except BaseException:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise
        finally:
            status = int(self.answers.readline())
        return status, *texts


_server = cache(_Server)


def _communicate(feed, data, *outputs):
    """Write `data` to one pipe while reading the others to their ends, and close them all."""
    received = {descriptor: bytearray() for descriptor in outputs}
    os.set_blocking(feed, False)
    with selectors.DefaultSelector() as selector:
        selector.register(feed, selectors.EVENT_WRITE)
        for descriptor in outputs:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            for key, _ in selector.select():
                if key.fd == feed:
                    try:
                        more = data = data[os.write(feed, data) :]
                    except BrokenPipeError:
                        more = b""
                else:
                    more = os.read(key.fd, 2**16)
                    received[key.fd] += more
                if not more:
                    selector.unregister(key.fd)
                    os.close(key.fd)
    return [each.decode().replace("\r\n", "\n").replace("\r", "\n") for each in received.values()]


def _preload():
    import reviewgate

    modules = [each.name for each in pkgutil.walk_packages(reviewgate.__path__, "reviewgate.")]
    for name in (*LIBRARIES, *modules):
        if not name.endswith("__main__"):
            importlib.import_module(name)
    _load_tables()
    gc.freeze()


def _load_tables():
    """Fill the caches of the word lists and weights, which depend on nothing but the package's data."""
    for name, module in list(sys.modules.items()):
        if name.startswith("reviewgate.matching."):
            for value in list(vars(module).values()):
                if hasattr(value, "cache_info") and not inspect.signature(value).parameters:
                    value()


def _tell_patterns(file, known):
    """In a fork: list the regular expressions that it had to compile, so that later forks need not."""
    with suppress(OSError):  # A test may have limited the size of files.
        os.write(file.fileno(), pickle.dumps([key[1:] for key in re._cache if key not in known]))


def _learn_patterns(file):
    file.seek(0)
    with suppress(EOFError, pickle.UnpicklingError):  # The fork was killed.
        for pattern, flags in pickle.load(file):
            re.compile(pattern, flags)


def _serve(connection):
    """Fork for each request. Only a fork returns, with its streams in place and its request."""
    with connection, connection.makefile("rb") as requests:
        connection.sendall(b"ready\n")
        while streams := socket.recv_fds(connection, 1, 3)[1]:
            request = json.loads(requests.readline())
            patterns = tempfile.TemporaryFile()  # noqa: SIM115
            pid = os.fork()
            for number, descriptor in enumerate(streams):
                if pid == 0:
                    os.dup2(descriptor, number)
                os.close(descriptor)
            if pid == 0:
                atexit.register(_tell_patterns, patterns, set(re._cache))
                return request
            connection.sendall(b"%d\n" % pid)
            connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            with patterns:
                _learn_patterns(patterns)
    sys.exit()


def _run_command(args, cwd, env):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv[1:] = args
    try:
        runpy.run_module("reviewgate", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        if not isinstance(end.code, int):
            raise
        # End as Python does, but without freeing every module, which would take as long as the command.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(end.code)


if __name__ == "__main__":
    _preload()
    _run_command(*_serve(socket.socket(fileno=int(sys.argv[1]))))
