"""Run one of the config's reviewers, and read what it printed."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from reviewgate.git.repository import Repository
from reviewgate.model.config import FILES, Config, Reviewer
from reviewgate.model.member import Json, Member, Problem, Reviews, Source
from reviewgate.project.inputs import Input
from reviewgate.project.load import from_runs, read_one
from reviewgate.project.run.python_modules import by_module_name
from reviewgate.runners import process
from reviewgate.sarif.access import with_facts
from reviewgate.sarif.build import OUTSIDE_SCOPE, make_run

_PROGRAMS = ("node_modules/.bin", ".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts")
_LONGEST_LIST = 6000 if os.name == "nt" else 60_000
"""The characters of file names in one command line, well within what the system allows."""
_CANNOT_START = (126, process.NOT_FOUND)
_SIGNALLED = 128


def matching(reviewer: Reviewer, paths: Iterable[str]) -> list[str]:
    """Select the paths that match the reviewer's globs. One that starts with `!` takes paths out."""
    globs = [each.removeprefix("./") for each in reviewer.files]
    wanted = [each for each in globs if not each.startswith("!")] or ["*"]
    unwanted = [each[1:] for each in globs if each.startswith("!")]
    return sorted(path for path in paths if _matches(path, wanted) and not _matches(path, unwanted))


def _matches(path: str, globs: Sequence[str]) -> bool:
    names = (path, path.rpartition("/")[2])
    forms = (form for each in globs for form in (each, each.replace("**/", ""), f"{each.rstrip('/')}/*"))
    return any(fnmatchcase(name, form) for form in forms for name in names)


def in_folder(reviewer: Reviewer, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path.startswith(reviewer.prefix)]


def search_path(root: Path, folder: str, repo: Repository | None) -> str:
    """Return PATH, led by the programs that are installed for the folder or for one above it.

    A linked worktree also has the main one's. Committed programs are left out, as a change could bring them.
    """
    places = [Path(folder), *Path(folder).parents]
    roots = dict.fromkeys([root, *([repo.common_dir.parent] if repo and (root / ".git").is_file() else [])])
    found = [
        str(top / place / name)
        for top in roots
        for place in places
        for name in _PROGRAMS
        if (top / place / name).is_dir()
        and (top / place).resolve() == top / place
        and not (repo and repo.tracks((place / name).parent.as_posix(), check=False))
    ]
    return os.pathsep.join([*found, os.environ.get("PATH", os.defpath)])


def _words(reviewer: Reviewer) -> list[str]:
    lexer = shlex.shlex(reviewer.command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return reviewer.command.split()


def own_files(reviewer: Reviewer, paths: Iterable[str]) -> list[str]:
    """Select the paths that are in its folder and match its globs."""
    return matching(reviewer, in_folder(reviewer, paths))


def named_files(reviewer: Reviewer, root: Path, path: str) -> Iterator[Path]:
    """Yield the programs and the files that the words of the command may mean."""
    for word in (part for each in _words(reviewer) for part in each.split("=") if 0 < len(part) < 256):
        program = "/" not in word and shutil.which(word, path=path)
        file = Path(program) if program else root / reviewer.prefix / os.path.expanduser(word)  # noqa: PTH111 (it never raises)
        if file.is_file():
            yield file


def start(
    reviewer: Reviewer, root: Path, files: Sequence[str], path: str, timeout: float, *, is_copy: bool = False
) -> list[process.Finished]:
    """Run the command in the tree at `root`, once for each batch of files, until a run is stopped."""
    done = []
    env = {"NO_COLOR": "1", "PATH": path}
    if is_copy:
        # Its cache would answer later runs with this copy's paths, where `//nolint` can no longer be read.
        env["GOLANGCI_LINT_CACHE"] = str(root / ".git/golangci-lint")
    groups = by_module_name(root, files) if re.search(r"\bmypy\b", reviewer.command) else [files]
    for command in _commands(reviewer, groups):
        done.append(process.run(command, cwd=root / reviewer.prefix, timeout=timeout, env=env))
        if done[-1].stopped:
            break
    return done


def _commands(reviewer: Reviewer, groups: Iterable[Sequence[str]]) -> Iterator[str]:
    if FILES not in reviewer.command:
        yield reviewer.command
        return
    for files in groups:
        batch: list[str] = []
        size = 0
        for number, file in enumerate(files, 1):
            name = file.removeprefix(reviewer.prefix)
            # Tools take `-x` for an option, `@x` for a file of options, and `!x` for an exclusion.
            batch.append(shlex.quote(name if name[0].isalnum() or name[0] in "._" else f"./{name}"))
            size += (len(os.fsencode(batch[-1])) + 1) * reviewer.command.count(FILES)
            if size > _LONGEST_LIST or number == len(files):
                yield reviewer.command.replace(FILES, " ".join(batch))
                batch, size = [], 0


def read(reviewer: Reviewer, done: Sequence[process.Finished], config: Config) -> Reviews:
    """Read what the command printed. With no run at all, there was no file for it, which is clean."""
    if done:
        return Reviews.join([_read(reviewer, each, config) for each in done])
    name = reviewer.name
    return from_runs([make_run("review", name, [], slug=name, input=name, idle=True)])


def _read(reviewer: Reviewer, done: process.Finished, config: Config) -> Reviews:
    """Findings with any ordinary exit status are success, since linters exit 1 when they find something."""
    name = reviewer.name

    def parsed(content: bytes) -> Reviews:
        return read_one(Input(name=name, content=content, slug=name), config)

    if re.search(r"\bgo vet\b.* -json\b", reviewer.command):  # Which stream has what varies with its version.
        from reviewgate.adapters.tools.go_vet import HEADING

        done = done._replace(stdout=HEADING.encode() + done.stdout + done.stderr)
    reviews = parsed(done.stdout)
    if FILES in reviewer.command and not done.status and not reviews.members:
        # The files exist, so if it read none of them, they are empty or its settings leave them out.
        reviews = with_runs(reviews, [with_facts(s.run, {"given_files": True}) for s in reviews.sources])
    if not done.stdout.strip():  # Compilers report on stderr, where other tools only chatter.
        if done.stderr.strip() and (said := parsed(done.stderr)).members:
            reviews = said
        elif not (done.status or done.stopped or (done.stderr.strip() and {"|", "||"} & {*_words(reviewer)})):
            return _run(name)
    # The last lines are quoted, and a stack trace of Node or Rust would stand in the place of the cause.
    done = done._replace(
        stderr=re.sub(rb"(?m)^ +at .*\n?|^Node\.js v.*|^Stack backtrace:(?s:.*)", b"", done.stderr)
    )
    ended = f"The command {done.failure().rstrip('.')}."
    if done.stopped:  # What it wrote by then counts, but may not be all.
        cause = f"{ended} Raise `reviewer_timeout` in the config."
    elif done.status in _CANNOT_START:
        cause = f"{ended} Install the tool, or correct `reviewers` in the config."
    elif done.status < 0 or _SIGNALLED < done.status < _SIGNALLED + 32:
        cause = f"{ended} Run it again."
    elif not (done.status or done.stdout.strip() or reviews.members):
        cause = f"{ended} It wrote only to stderr, and `|` hides whether the tool failed. Put that right, or "
        cause += "take `|` out of the command."
    elif done.status and not (done.stdout.strip() or reviews.members):
        cause = f"{ended} It reported nothing. Put that right, or correct `reviewers` in the config."
    elif not reviews.sources:
        cause = f"{ended} " * bool(done.status) + "Its output cannot be read."
        cause += "".join(f" {each.message}" for each in reviews.problems[:1])
    elif done.status and not (reviews.members or has_failed(reviews)):
        cause = f"{ended} It reported no finding. Put that right, or correct `reviewers` in the config."
    else:
        return reviews
    # A failed run, unlike a problem, is kept in a drop.
    return reviews + Reviews(problems=(Problem(name, cause),)) if reviews.members else _run(name, cause)


def _run(name: str, *failures: str) -> Reviews:
    return from_runs([make_run("review", name, [], slug=name, input=name, failures=failures)])


def has_failed(reviews: Reviews) -> bool:
    return bool(reviews.problems) or any(source.failures for source in reviews.sources)


def with_facts_of_run(
    reviews: Reviews, reviewer: Reviewer, root: Path, files: Sequence[str], more: Json | None = None
) -> Reviews:
    """Record the files that the reviewer was run on, and the folder in which its paths start."""
    folder = reviewer.prefix.rstrip("/")
    facts = {"examined": list(files), **(more or {})}
    facts |= {"folders": {"stated": str(root / folder), "current": folder}} if folder else {}
    return with_runs(reviews, [with_facts(source.run, facts) for source in reviews.sources])


def with_outside(reviews: Reviews, outside: Collection[Member]) -> Reviews:
    """Mark members as no part of the change. That goes into the run, so that it holds in a drop too."""
    results: dict[Source, list[Json]] = {source: [] for source in reviews.sources}
    for member in reviews.members:
        mark = {"suppressed": OUTSIDE_SCOPE}
        results[member.source].append(with_facts(member.raw, mark) if member in outside else member.raw)
    return with_runs(reviews, [s.run | {"results": own} if own else s.run for s, own in results.items()])


def with_runs(reviews: Reviews, runs: Sequence[Json]) -> Reviews:
    return from_runs(runs) + Reviews(problems=reviews.problems, rulings=reviews.rulings)
