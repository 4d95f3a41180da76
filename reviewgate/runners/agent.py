"""Ask a model, through a command that reads a prompt on stdin and answers on stdout."""

import hashlib
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from reviewgate.decoding.json import find_json
from reviewgate.decoding.text import decode
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.runners import process

T = TypeVar("T", bound=msgspec.Struct)

_MOST_ATTEMPTS = 2000


class Preset(msgspec.Struct, frozen=True):
    reading: str
    editing: str | None = None
    """This is None for a program that has no way to change files."""
    model_flag: str | None = "--model"
    default_model: str | None = None


_CLAUDE = "claude --print --no-session-persistence --strict-mcp-config --setting-sources user"
PRESETS = {
    "claude": Preset(
        f"{_CLAUDE} --tools Read,Grep,Glob",
        f"{_CLAUDE} --tools Read,Grep,Glob,Edit,Write --permission-mode acceptEdits",
    ),
    "codex": Preset(
        "codex exec --color never --sandbox read-only", "codex exec --color never --sandbox workspace-write"
    ),
    # Unattended, gemini may enter plan mode and leave it with every tool allowed. The policies forbid that.
    "gemini": Preset(
        "gemini --approval-mode default --policy {policies}/gemini-read.toml",
        "gemini --approval-mode auto_edit --policy {policies}/gemini-edit.toml",
    ),
    "llm": Preset("llm prompt --no-log"),
    "ollama": Preset("ollama run --nowordwrap", model_flag=None, default_model="qwen2.5-coder"),
}
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".json")


class AgentError(ReviewgateError):
    """The agent gave no usable answer. The step that asked is incomplete."""


class Agent:
    """An agent, whose `command` is a preset, `PRESET:MODEL` or a shell line. Threads may share it.

    Without `cache` it asks afresh, and the new answers replace the stored ones.
    """

    def __init__(self, command: str, cwd: Path, timeout: float, *, cache: bool = True) -> None:
        self.command, self.cwd, self.timeout = command.strip(), cwd, timeout
        program, _, self._model = self.command.partition(":")
        self._preset = PRESETS.get(program)
        self._cache = cache
        self.name = program if self._preset else _program(self.command)
        """The name to show. It holds no argument, since one may be a key."""

    @property
    def can_edit(self) -> bool:
        """Whether it can change files. Some presets only answer in text."""
        return self._preset is None or self._preset.editing is not None

    def ask(self, prompt: str, schema: type[T], *, context: str = "") -> T:
        """Ask a read-only question. The schema is added to the prompt, and a failure is retried once.

        `context` joins the cache key: it stands for whatever else the agent may read, such as the commit.
        """
        shape = msgspec.json.encode(msgspec.json.schema(schema)).decode()
        prompt = f"{prompt}\n\nAnswer with one JSON object, and nothing else. Its JSON Schema:\n{shape}\n"
        file = self._cache_file(prompt, context)
        if file and self._cache:
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(file.read_bytes(), type=schema)
        question = prompt
        for _ in range(2):
            done = self._run(question, editing=False)
            if done.status or done.stopped:
                error = self._error(done)
                if done.stopped or done.status == process.NOT_FOUND:
                    break
                continue
            # Some programs echo the prompt, and JSON in the data must not pass for an answer.
            text = decode(done.stdout).text.replace(_clean(question).strip(), "")
            try:
                answer = parse_answer(text, schema)
            except ValueError as fault:
                question = f"{prompt}\nYour last answer was refused, because {fault}. Answer again.\n"
                error = AgentError(
                    f"the answer of the agent `{self.name}` was refused, also on a second try: {fault}",
                    remedy="Run it again, or use a stronger model.",
                )
                continue
            if file:
                _store(file, msgspec.json.encode(answer))
            return answer
        raise error

    def edit(self, prompt: str) -> str:
        """Let the agent change files under `cwd`, and return what it said. Nothing is cached or retried."""
        done = self._run(prompt, editing=True)
        if done.status or done.stopped:
            raise self._error(done)
        return decode(done.stdout).text

    def command_line(self, *, editing: bool = False) -> str | list[str]:
        if not (preset := self._preset):
            return self.command
        line = (editing and preset.editing) or preset.reading
        words = [word.format(policies=Path(__file__).with_name("policies")) for word in line.split()]
        if model := self._model or preset.default_model:
            words += [preset.model_flag, model] if preset.model_flag else [model]
        return [shutil.which(words[0]) or words[0], *words[1:]]

    def _run(self, prompt: str, *, editing: bool) -> process.Finished:
        return process.run(
            self.command_line(editing=editing),
            cwd=self.cwd,
            timeout=self.timeout,
            stdin=_clean(prompt).encode(),
            env={"REVIEWGATE_AGENT_MODE": "edit" if editing else "read", "NO_COLOR": "1"},
        )

    def _error(self, done: process.Finished) -> AgentError:
        remedy = "Check that it runs by itself, and is signed in."
        if done.stopped:
            remedy = "Raise `agent_timeout` in the config, or give it less to do."
        elif done.status == process.NOT_FOUND:
            remedy = "Install it, or correct `agent` in the config or --agent."
        return AgentError(f"the agent `{self.name}` {done.failure()}", remedy=remedy)

    def _cache_file(self, prompt: str, context: str) -> Path | None:
        from platformdirs import user_cache_path

        line = self.command_line()
        parts = [str(line), prompt, context]
        for word in _words(line) if isinstance(line, str) else line:
            with suppress(OSError, ValueError):  # An edited script is another agent.
                path = self.cwd / word
                if path.is_file() and (path.suffix in _SCRIPTS or path.stat().st_mode & 0o111):
                    parts.append(f"{path.stat().st_size} {path.stat().st_mtime_ns}")
        key = hashlib.sha256(_clean("\0".join(parts)).encode()).hexdigest()
        with suppress(RuntimeError):  # There may be no home folder.
            folder = user_cache_path("reviewgate", appauthor=False).expanduser().resolve()
            # A change could bring answers of its own in a cache that lies in the work tree.
            if not folder.is_relative_to(self.cwd):
                return folder / "answers" / f"{key}.json"
        return None


def parse_answer(text: str, schema: type[T]) -> T:
    """Find the answer in a model's text, or raise `ValueError` in words that can be sent back to it.

    The longest object with a key of the schema is the answer, even if it is broken. So an empty example in
    the prose never stands in for findings that were cut off or malformed.
    """
    text = text.rpartition("</think>")[2].strip() if text.lstrip().startswith("<think>") else text.strip()
    fields = msgspec.structs.fields(schema)
    keys = {field.encode_name for field in fields}
    required = [field.encode_name for field in fields if field.required]
    bare = text.removeprefix("```json").strip("`\n ")
    if len(required) == 1 and bare.startswith("[") and bare.endswith("]") and f'"{required[0]}"' not in bare:
        text = f'{{"{required[0]}": {bare}}}'
    longest, best = 0, None
    for attempt, found in enumerate(find_json(text, "the answer", Limits(), inline=True)):
        if attempt > _MOST_ATTEMPTS and not best:
            break
        named = found.value or text[found.start : found.start + 1000].split('"')[1:2]
        if keys.intersection(named) and found.end - found.start > longest:
            longest, best = found.end - found.start, found
    if not best:
        raise ValueError(f"it holds no JSON object with the key `{(required or sorted(keys))[0]}`")
    if best.error:
        raise ValueError(f"its JSON is broken: {best.error.cause}")
    try:
        return msgspec.json.decode(msgspec.json.encode(best.value), type=schema, strict=False)
    except msgspec.DecodeError as error:
        raise ValueError(f"it does not fit the schema: {error}") from None


def _clean(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _program(line: str) -> str:
    return next((Path(word).name for word in _words(line) if "=" not in word), "agent")


def _store(file: Path, content: bytes) -> None:
    with suppress(OSError):  # A cache that cannot be written only costs time.
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(file)
