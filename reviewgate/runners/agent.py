"""Ask a model, through a command that reads a prompt on stdin and answers on stdout."""

import hashlib
import re
import shlex
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, get_args, get_origin

import msgspec

from reviewgate.decoding.json import Found, find_json
from reviewgate.decoding.text import decode
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.runners import process
from reviewgate.runners.cache_folder import cache_folder
from reviewgate.runners.refusal import refusal_in

Step = Literal["intent", "state-bug", "compliance", "regression", "verify", "fix", "grade", "arbitrate"]

_MOST_ATTEMPTS = 2000
_PART_SIZE = 60_000
_NEVER_CUT = 8000
"""A prompt of this many bytes fits the smallest usual context of a local model, 4,096 tokens."""
_NOTHING = ("", "none", "null", "n/a", "nil", "no", "false", "[]")


def is_nothing(value: object) -> bool:
    """Tell whether this is one of the ways in which models leave a field empty."""
    return str(value).strip().rstrip(".").lower() in _NOTHING


class Answer(msgspec.Struct, frozen=True):
    """The base of the schemas. A field may be written in any letter case, and left empty in words."""

    @classmethod
    def respelled(cls, written: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of the schema that an object has, as the schema spells them."""
        given = {_folded(key): value for key, value in written.items()}
        found = {}
        for field in msgspec.structs.fields(cls):
            if (key := _folded(field.name)) not in given or (is_nothing(given[key]) and not field.required):
                continue
            value, kind = given[key], get_origin(field.type)
            if kind is Literal:
                value = {_folded(word): word for word in get_args(field.type)}.get(_folded(str(value)), value)
            elif kind in (tuple, list):
                value = [] if is_nothing(value) else [value] if isinstance(value, str) else value
            found[field.name] = value
        return found

    @classmethod
    def read(cls, written: dict[str, Any]) -> Self:
        """Convert an object, or raise `ValueError` in words that can be sent back to the model."""
        try:
            return msgspec.convert(cls.respelled(written), cls, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"it does not fit the schema: {error}") from None

    @classmethod
    def read_all(cls, objects: list[dict[str, Any]]) -> Self:
        """Make one answer of all the objects in a text, which come longest first."""
        return cls.read(objects[0])

    def beside(self, prose: str, objects: list[dict[str, Any]]) -> Self:
        """Return the answer, unless the words around its objects take it back."""
        if said := refusal_in(prose):
            raise ValueError(
                f"it says that the work was not done ({said!r}); if that is so, give only an `error`"
            )
        return self

    @property
    def is_whole(self) -> bool:
        """Whether all of it could be read. Only such an answer is cached."""
        return True


T = TypeVar("T", bound=Answer)


class Preset(msgspec.Struct, frozen=True):
    reading: str
    editing: str | None = None
    """This is None for a program that has no way to change files."""
    model_flag: str | None = "--model"
    default_model: str | None = None
    part_size: int = _PART_SIZE
    """How many characters of diff go into one prompt."""
    may_cut: bool = False
    """It may hand the prompt to a model that silently drops the start of a long one."""
    expands_at: bool = False
    """It takes `@word` for a file to attach, unless a backslash stands before it."""
    trust_flag: str | None = None
    """The flag without which it refuses a new folder. It then loads the settings in its working folder."""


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
        expands_at=True,
        trust_flag="--skip-trust",
    ),
    "llm": Preset("llm prompt --no-log", may_cut=True),
    "ollama": Preset(
        "{python} -I {folder}/ollama.py", model_flag=None, default_model="qwen2.5-coder", part_size=24_000
    ),
}
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".json")


class AgentError(ReviewgateError):
    """The agent gave no usable answer. The step that asked is incomplete."""


class Agent:
    """An agent, whose `command` is a preset, `PRESET:MODEL` or a shell line. Threads may share it.

    Without `cache` it asks afresh, and the new answers replace the stored ones. `temporary` says that `cwd`
    is a checkout that we made, alone in a folder of its own.
    """

    def __init__(
        self, command: str, cwd: Path, timeout: float, *, cache: bool = True, temporary: bool = False
    ) -> None:
        self.command, self.cwd, self.timeout = command.strip(), cwd, timeout
        program, _, self._model = self.command.partition(":")
        self._preset = PRESETS.get(program)
        self._cache = cache
        # Started beside the checkout, it loads none of the settings and hooks that a change brings along.
        self._starts_outside = temporary and bool(self._preset and self._preset.trust_flag)
        self._may_cut = self._preset.may_cut if self._preset else bool(re.search(r"\bollama run\b", command))
        self.part_size = self._preset.part_size if self._preset else _PART_SIZE
        self.name = program if self._preset else _program(self.command)
        """The name to show. It holds no argument, since one may be a key."""

    @property
    def is_model(self) -> bool:
        """Whether it is known to be a model. A shell line may be a plain script."""
        return self._preset is not None

    @property
    def can_edit(self) -> bool:
        """Whether it can change files. Some presets only answer in text."""
        return self._preset is None or self._preset.editing is not None

    def ask(self, prompt: str, schema: type[T], *, step: Step, context: str = "") -> T:
        """Ask a read-only question. The schema is added to the prompt, and a failure is retried once.

        `context` joins the cache key: it stands for whatever else the agent may read, such as the commit.
        """
        shape = msgspec.json.encode(msgspec.json.schema(schema)).decode()
        prompt = f"{prompt}\n\nAnswer with one JSON object, and nothing else. Its JSON Schema:\n{shape}\n"
        file = self._cache_file(prompt, context)
        if file and self._cache:
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(file.read_bytes(), type=schema)
        receipt = ""
        if self._may_cut and len(_clean(prompt).encode()) > _NEVER_CUT:
            receipt = hashlib.sha256(_clean(prompt).encode()).hexdigest()[:8]
            prompt = (
                f"Your receipt code is {receipt}.\n\n{prompt}"
                "Add the key `receipt`, with the code from the first line of this prompt.\n"
            )
        question = prompt
        for _ in range(2):
            done = self._run(question, step, editing=False)
            if done.status or done.stopped:
                error = self._error(done)
                if done.stopped or done.status == process.NOT_FOUND:
                    break
                continue
            # Some programs echo the prompt, and JSON in the data must not pass for an answer.
            text = self._said(done).replace(_clean(question).strip(), "")
            try:
                answer = parse_answer(text, schema)
            except ValueError as fault:
                question = f"{prompt}\nYour last answer was refused, because {fault}. Answer again.\n"
                error = AgentError(
                    f"the answer of the agent `{self.name}` was refused, also on a second try: {fault}",
                    remedy="Run it again, or use a stronger model.",
                )
                continue
            if receipt not in text:
                error = AgentError(
                    f"the agent `{self.name}` did not repeat the code at the start of the prompt, "
                    "so it may have seen only the end",
                    remedy="Give the model a longer context, or use the `ollama` preset, which does that.",
                )
                continue
            if file and answer.is_whole:
                _store(file, msgspec.json.encode(answer))
            return answer
        raise error

    def edit(self, prompt: str) -> str:
        """Let the agent change files under `cwd`, and return what it said. Nothing is cached or retried."""
        done = self._run(prompt, "fix", editing=True)
        if done.status or done.stopped:
            raise self._error(done)
        return self._said(done)

    def command_line(self, *, editing: bool = False) -> str | list[str]:
        if not (preset := self._preset):
            return self.command
        line = (editing and preset.editing) or preset.reading
        folder = Path(__file__).parent
        places = {"python": sys.executable, "folder": folder, "policies": folder / "policies"}
        words = [word.format(**places) for word in line.split()]
        if self._starts_outside and preset.trust_flag:
            words.append(preset.trust_flag)
        if model := self._model or preset.default_model:
            words += [preset.model_flag, model] if preset.model_flag else [model]
        return [shutil.which(words[0]) or words[0], *words[1:]]

    def _said(self, done: process.Finished) -> str:
        text = decode(done.stdout).text
        return re.sub(r"\\{1,2}@", "@", text) if self._preset and self._preset.expands_at else text

    def _run(self, prompt: str, step: Step, *, editing: bool) -> process.Finished:
        if self._starts_outside:
            prompt += f"\nThe repository is the folder `{self.cwd.name}`. Every path starts inside it.\n"
        if self._preset and self._preset.expands_at and "@" in prompt:
            prompt = re.sub(r"(?<!\\)@", r"\\@", prompt)
            prompt += "\nA backslash was put before each at sign above. The files do not have it.\n"
        mode = "edit" if editing else "read"
        return process.run(
            self.command_line(editing=editing),
            cwd=self.cwd.parent if self._starts_outside else self.cwd,
            timeout=self.timeout,
            stdin=_clean(prompt).encode(),
            env={"REVIEWGATE_AGENT_MODE": mode, "REVIEWGATE_AGENT_STEP": step, "NO_COLOR": "1"},
        )

    def _error(self, done: process.Finished) -> AgentError:
        remedy = "Check that it runs by itself, and is signed in."
        if done.stopped:
            remedy = "Raise `agent_timeout` in the config, or give it less to do."
        elif done.status == process.NOT_FOUND:
            remedy = "Install it, or correct `agent` in the config or --agent."
        return AgentError(f"the agent `{self.name}` {done.failure()}", remedy=remedy)

    def _cache_file(self, prompt: str, context: str) -> Path | None:
        line = self.command_line()
        parts = [str(line), prompt, context]
        for word in _words(line) if isinstance(line, str) else line:
            with suppress(OSError, ValueError):  # An edited script is another agent.
                path = self.cwd / word
                if path.is_file() and (path.suffix in _SCRIPTS or path.stat().st_mode & 0o111):
                    parts.append(f"{path.stat().st_size} {path.stat().st_mtime_ns}")
        key = hashlib.sha256(_clean("\0".join(parts)).encode()).hexdigest()
        folder = cache_folder("answers", self.cwd)
        return folder and folder / f"{key}.json"


def parse_answer(text: str, schema: type[T]) -> T:
    """Find the answer in a model's text, or raise `ValueError` in words that can be sent back to it.

    Each object with a key of the schema is read. A broken one refuses the answer, unless it is a short
    fragment in the prose. So an empty example never stands in for findings that were cut off or malformed.
    """
    text = text.rpartition("</think>")[2].strip() if text.lstrip().startswith("<think>") else text.strip()
    fields = msgspec.structs.fields(schema)
    required = [field.name for field in fields if field.required]
    bare = text.removeprefix("```json").strip("`\n ")
    is_list = bare.startswith("[") and bare.endswith("]")
    if len(required) == 1 and is_list and f'"{required[0]}"' not in bare:
        text = f'{{"{required[0]}": {bare}}}'
    whole: list[Found] = []
    broken: list[tuple[Found, ReviewgateError, bool]] = []
    for attempt, found in enumerate(find_json(text, "the answer", Limits(), inline=True)):
        if attempt > _MOST_ATTEMPTS and not (whole or broken):
            break
        first_key = text[found.start : found.start + 1000].split('"')[1:2]
        is_ours = bool(schema.respelled(found.value or dict.fromkeys(first_key, "?")))
        if found.error:
            broken.append((found, found.error, is_ours))
        elif is_ours:
            whole.append(found)
    whole.sort(key=lambda each: each.start - each.end)
    longest, end = whole[0].end - whole[0].start if whole else 0, len(text.rstrip("`\n "))
    for found, error, is_ours in broken:
        holds_one = any(found.start < each.start < found.end for each in whole)
        if holds_one or (is_ours and (found.end >= end or found.end - found.start > longest)):
            raise ValueError(f"its JSON is broken: {error.cause}")
    key = (required or [fields[0].name])[0]
    if not whole:
        raise ValueError(f"it holds no JSON object with the key `{key}`")
    for other in re.finditer(rf"\{{\s*'?{key}'?\s*:", text):
        if not any(each.start < other.start() < each.end for each in whole):
            raise ValueError("its JSON is broken: a key does not stand in double quotes")
    objects = [msgspec.json.decode(msgspec.json.encode(each.value)) for each in whole]
    for each in sorted(whole, key=lambda each: -each.start):
        text = f"{text[: each.start]}\n{text[each.end :]}"
    return schema.read_all(objects).beside(text, objects)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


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
