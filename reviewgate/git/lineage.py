"""Decide which reviews apply to a commit of a branch, from history and the reflogs.

A branch has the reviews that were saved for it, under any name that it has had. It also has the reviews of
the work that it brings, which is the commits that the remote's trunk lacks, and copies of them. The hook
asks this before it loads any library, and git is called a fixed number of times.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from reviewgate.git.likeness import Phrases, is_within, phrases
from reviewgate.git.repository import HEADS, Ask

_RENAMED = re.compile(rf"Branch: (?:renamed|copied) {HEADS}(\S+) to {HEADS}(\S+)")
_SWITCHED = re.compile(rf"checkout: moving from (\S+) to (\S+)|.*\(finish\): returning to {HEADS}(\S+)")
_CREATED = re.compile(r"branch: Created from (.*)")

_Entry = tuple[int, str, str]
"""One entry of a reflog: the time, the new tip, and git's words for what happened."""


class Stamp(NamedTuple):
    """What can be told of a drop or plan without parsing it."""

    branch: str
    """The name of its folder."""
    written: int | None
    """In seconds since 1970. None for a committed file, whose age on disk says nothing."""
    commits: tuple[str, ...]
    """Those that it says were reviewed, perhaps abbreviated."""
    seen: tuple[str, ...]
    """The commits in which `capture` kept the uncommitted code that was reviewed."""
    text: str
    is_plan: bool = False


class Branch:
    def __init__(self, name: str) -> None:
        self.name = name
        self.created: int | None = None
        """This is None unless the log shows it. Entries expire, and a remote's branch predates the clone."""
        self.names: dict[str, tuple[int, int | None]] = {name: (0, None)}
        """Each name that it has had, from when and until when."""
        self.tips: dict[str, int] = {}
        """Each commit that it has stood on, in order, with the first time that it did."""
        self.made: list[str] = []

    def add(self, when: int, tip: str, action: str) -> None:
        if not self.tips:
            self.names[self.name] = (when, None)
        self.tips.setdefault(tip, when)
        rebased = "(finish): refs/" in action and not action.endswith(tip)
        if rebased or action.startswith(("commit", "cherry-pick", "revert", "am:")):
            self.made.append(tip)
        elif renamed := _RENAMED.fullmatch(action):
            self.names[renamed[1]] = (self.names.get(renamed[1], (0, None))[0], when)
            self.names[renamed[2]] = (when, None)


def branches(ask: Ask, names: Iterable[str]) -> tuple[dict[str, Branch], list[Branch]]:
    """Return the branches that exist, and all that were ever checked out here, even deleted ones."""
    logs: dict[str, list[_Entry]] = {HEADS + name: [] for name in names} | {"HEAD": []}
    walk = ("log", "-g", "--no-show-signature", "--date=unix", "--format=%gD %H %gs", "--ignore-missing")
    listing = ask(*walk, "--stdin", "--", stdin="\n".join(logs) + "\n") if len(logs) > 1 else ""
    for ref, when, tip, action in reversed(re.findall(r"^(\S+)@\{(\d+)\} (\w+) (.*)", listing, re.MULTILINE)):
        logs.setdefault(ref, []).append((int(when), tip, action))
    past = _checked_out(logs.pop("HEAD"))
    living = (_branch(ref.removeprefix(HEADS), log) for ref, log in logs.items())
    return {each.name: each for each in living}, past


def _branch(name: str, log: list[_Entry]) -> Branch:
    branch = Branch(name)
    for entry in log:
        branch.add(*entry)
    start = _CREATED.fullmatch(log[0][2]) if log else None
    if start and not start[1].endswith(tuple(f"/{each}" for each in branch.names)):
        branch.created = log[0][0]
    return branch


def _checked_out(log: list[_Entry]) -> list[Branch]:
    """A name that is checked out at another commit than it was left at is taken for a new branch."""
    found: list[Branch] = []
    left: dict[str, tuple[Branch, str]] = {}
    current = None
    for when, tip, action in log:
        if switched := _SWITCHED.fullmatch(action):
            name = switched[2] or switched[3]
            current, last = left.get(name, (None, ""))
            if current is None or (switched[2] and last != tip):
                found.append(current := Branch(name))
        if current:
            current.add(when, tip, action)
            if renamed := _RENAMED.fullmatch(action):
                current.name = renamed[2]
            left[current.name] = (current, tip)
    return found


_Key = TypeVar("_Key")
Tie = Literal["own", "brought", "above"]
"""A review `above` is of later work that builds on the brought commits, so only some of it may apply."""

_TRUNKS = ("main", "master", "trunk", "develop")
_MOST_COMPARED = 500
"""Only this many of the newest commits are searched for copies."""
_LEAST_QUOTED = 12
_LEAST_COPIED = 40
"""Code that is shorter than these two lengths, in characters, is often the same by chance."""
_LAYOUT = re.compile(r"""[\s"'\\]+""")
_CITES = re.compile(r"""\b(?:file|uri|path)\\?["']?\s*:""")
_FIELD = r"""(?m)^[ -]*"?{}"?: *["']?(.*?)["']?,?\r?$"""
_LONGEST_WHOLE = 2**18
"""A stamp with more text than this may lack the middle of its review."""
_FEW_LINES = 2
"""One edit may rewrite so few lines of a copy, and leave nothing by which to know them."""


def applying(
    ask: Ask, stamps: Mapping[_Key, Stamp], branch: str | None, commit: str | None
) -> dict[_Key, Tie]:
    """Return the reviews that apply, and why. `commit` is a full SHA, or None before the first commit."""
    if not (stamps and commit):
        return {key: "own" for key, stamp in stamps.items() if stamp.branch == branch}
    lineage = _Lineage(ask, stamps.values(), branch)
    own: dict[_Key, Tie] = {key: "own" for key, stamp in stamps.items() if lineage.is_own(stamp)}
    others = {key: stamp for key, stamp in stamps.items() if key not in own}
    return own | (lineage.ties(others, commit) if others else {})


class _Lineage:
    def __init__(self, ask: Ask, stamps: Collection[Stamp], branch: str | None) -> None:
        self._ask, self._branch = ask, branch
        listing = ask("for-each-ref", "--format=%(refname) %(symref)", HEADS, "refs/remotes/")
        refs = dict(line.split(" ") for line in listing.split("\n") if line)
        local = [ref.removeprefix(HEADS) for ref in refs if ref.startswith(HEADS)]
        self._remote = {ref: ref.split("/", 3)[-1] for ref in refs if not ref.startswith(HEADS)}
        self._trunks = {*_TRUNKS, *(self._remote[to] for to in refs.values() if to in self._remote)}
        self._living, self._past = branches(ask, local)
        self._named: dict[str, list[Branch]] = defaultdict(list)
        for each in self._living.values():
            for name in each.names:
                self._named[name].append(each)
        words = list({word for stamp in stamps for word in (*stamp.commits, *stamp.seen)})
        query = "".join(f"{word}^{{commit}}\n" for word in words)
        answers = ask("cat-file", "--batch-check=%(objectname)", stdin=query).splitlines() if words else []
        self._full = {word: sha for word, sha in zip(words, answers, strict=True) if sha.isalnum()}

    def _resolved(self, words: Iterable[str]) -> set[str]:
        return {self._full[word] for word in words if word in self._full}

    def is_own(self, stamp: Stamp) -> bool:
        if self._branch not in self._living:
            return stamp.branch == self._branch
        return any(each.name == self._branch for each in self._owners(stamp))

    def _owners(self, stamp: Stamp) -> list[Branch]:
        """Return the existing branches that a review may have been saved for."""
        owners = [each for each in self._named.get(stamp.branch, ()) if self._had_name(each, stamp)]
        if any(each.name == stamp.branch for each in owners) and stamp.written is not None:
            return [
                each for each in owners if stamp.written <= (each.names[stamp.branch][1] or stamp.written)
            ]
        return owners

    def _had_name(self, branch: Branch, stamp: Stamp) -> bool:
        if stamp.written is None or stamp.branch == branch.name in self._trunks:
            return True
        since, until = branch.names[stamp.branch]
        commits = self._resolved(stamp.commits)
        fits = not commits or not commits.isdisjoint(branch.tips)
        if until is not None and stamp.written >= until and not fits:
            return False
        # The branches that had this name when the review or its commit was made, whatever became of them.
        others = (each for each in (*self._past, *self._named[stamp.branch]) if each is not branch)
        namesakes = [
            each
            for each in others
            if stamp.branch in each.names
            and (each.names[stamp.branch][0] <= stamp.written or not commits.isdisjoint(each.made))
        ]
        if branch.created and stamp.written < branch.created:
            # A drop is the only copy of its review, so a clock that is plainly wrong does not take it away.
            return (fits and not namesakes) or (not stamp.is_plan and branch.created > time.time())
        return fits or since < stamp.written or all(commits.isdisjoint(each.tips) for each in namesakes)

    def _origin(self, stamp: Stamp) -> tuple[Branch | None, list[str]]:
        """Return the branch that a review was saved for, even a deleted one, and the commits made on it."""
        if owners := self._owners(stamp):
            return owners[0], [commit for each in owners for commit in each.made]
        commits = self._resolved(stamp.commits)
        for each in reversed(self._past):
            early = stamp.branch in each.names and each.names[stamp.branch][0] <= (stamp.written or 0)
            if early and not (commits and commits.isdisjoint(each.tips)):
                later = {commit for other in self._named.get(stamp.branch, ()) for commit in other.made}
                return each, [commit for commit in each.made if commit not in later]
        return None, []

    def _published(self, folders: Collection[str]) -> list[str]:
        """Return the refs whose commits have arrived, and so are not brought again."""
        trunks = [ref for ref, name in self._remote.items() if name in self._trunks]
        if same := [ref for ref in trunks if self._remote[ref] == self._branch]:
            return [ref for ref in same if ref.startswith("refs/remotes/origin/")] or same
        if trunks:
            return trunks
        return [ref for ref, name in self._remote.items() if name not in (*folders, self._branch)]

    def ties(self, stamps: Mapping[_Key, Stamp], commit: str) -> dict[_Key, Tie]:
        origins = {key: self._origin(stamp) for key, stamp in stamps.items()}
        tips = {commit, *self._full.values(), *(each for _, made in origins.values() for each in made)}
        published = self._published({stamp.branch for stamp in stamps.values()})
        query = "\n".join([*tips, *(f"^{ref}" for ref in published)]) + "\n"
        rows = map(str.split, self._ask("rev-list", "--parents", "--stdin", stdin=query).splitlines())
        graph = {row[0]: row[1:] for row in rows}
        brought = _reached(graph, [commit])
        if not brought:
            return {}
        ties: dict[_Key, Tie] = {
            key: "above"
            for key, stamp in stamps.items()
            if stamp.branch != self._branch
            and not brought.isdisjoint(_reached(graph, self._resolved(stamp.commits)))
        }
        return ties | dict.fromkeys(
            self._brought(stamps, origins, graph, brought, bool(published)), "brought"
        )

    def _brought(
        self,
        stamps: Mapping[_Key, Stamp],
        origins: Mapping[_Key, tuple[Branch | None, list[str]]],
        graph: Mapping[str, list[str]],
        brought: set[str],
        published: bool,
    ) -> list[_Key]:
        found, work = [], {}
        for key, stamp in stamps.items():
            commits = self._reviewed(stamp, *origins[key], graph)
            if commits.isdisjoint(brought):
                work[key] = _reached(graph, commits | self._resolved(stamp.seen), brought)
            else:
                found.append(key)
        bases = brought.union(*(graph[each] for each in brought))
        near = {key for key in work if not bases.isdisjoint(self._resolved(stamps[key].commits))}
        # A branch that was made only to review another's work has no commits by which to know a copy.
        near |= {
            key for key in work if not origins[key][1] and graph.keys() & self._resolved(stamps[key].commits)
        }
        if not (near or any(work.values())):
            return found
        # With nothing published, the local trunk is the code that every branch starts from.
        trunks = () if published or self._branch in self._trunks else self._trunks & self._living.keys()
        new = brought - _reached(graph, (tip for name in trunks for tip in self._living[name].tips))
        newest = [each for each in graph if each in new][:_MOST_COMPARED]
        changes = _Changes(self._ask, newest, set().union(*work.values()), [stamps[key].text for key in near])
        copied = [key for key, commits in work.items() if not changes.copied.isdisjoint(commits)]
        # A folder's reviews stay together, since a later one may replace an earlier one.
        elsewhere = {key: changes.is_elsewhere(stamps[key].text, work[key]) for key in copied}
        concerned = {stamps[key].branch for key in (*found, *(k for k in copied if elsewhere[k] is False))}
        apart = {stamps[key].branch for key in copied if elsewhere[key]} - concerned
        for key in work:
            stamp, (origin, made) = stamps[key], origins[key]
            # Nothing shows that its branch had work of its own, so it may be a review of the base itself.
            of_base = not (made or stamp.seen) and brought & self._resolved(stamp.commits)
            if (key in elsewhere and stamp.branch not in apart) or (
                key in near
                and (
                    changes.quoted_in(stamp.text)
                    or (of_base and self._may_cover(stamp, origin, changes.cited_in(stamp.text)))
                )
            ):
                found.append(key)
        return [key for key in found if self._remote or not self._is_old_base(stamps[key])]

    def _reviewed(
        self, stamp: Stamp, origin: Branch | None, made: Sequence[str], unpublished: Collection[str]
    ) -> set[str]:
        """Return the commits of the reviewed work: its own, and all of its branch while that is open."""
        commits = self._resolved(stamp.commits)
        if origin is None:
            return commits
        tips = list(origin.tips)
        if origin.name not in self._trunks:
            # What was uncommitted at the review went into the branch's next commit.
            after = set(tips[max((n for n, tip in enumerate(tips) if tip in commits), default=0) :])
            commits.update([each for each in made if each in after - commits][:1])
        later: set[str] = set()
        is_open = not commits or any(each in unpublished for each in commits)
        commits = commits.union(made if is_open else ()) - {self._shared_base(origin)}
        if is_open and origin.name not in self._trunks:
            # A branch that started on this work goes on with it, even if it amends or squashes its commits.
            work = commits.intersection(made)
            for each in (*self._past, *self._living.values()):
                start = next(iter(each.tips), None)
                if each.name not in self._trunks and (start in work or start in later):
                    later.update(each.made)
        return commits | later

    def _shared_base(self, branch: Branch) -> str | None:
        """Return the commit that a branch started from, if another branch stood there first."""
        start, when = next(iter(branch.tips.items()), ("", 0))
        others = (each for each in self._living.values() if each is not branch)
        older = (each for each in others if start in each.made or each.tips.get(start, when) < when)
        return start if start not in branch.made and any(older) else None

    def _may_cover(self, stamp: Stamp, origin: Branch | None, cited: bool) -> bool:
        return cited or origin not in self._living.values() or not _CITES.search(stamp.text)

    def _is_old_base(self, stamp: Stamp) -> bool:
        """With no remote, nothing is ever published. A reused name still must not inherit the common base."""
        branch = self._living.get(self._branch or "")
        start = branch and stamp.branch in branch.names and self._shared_base(branch)
        return bool(start and start in self._resolved(stamp.commits))


def _reached(graph: Mapping[str, list[str]], tips: Iterable[str], stop: Collection[str] = ()) -> set[str]:
    found, left = set(), list(tips)
    while left:
        if (commit := left.pop()) in graph and commit not in found and commit not in stop:
            found.add(commit)
            left += graph[commit]
    return found


class _Changes:
    """The lines that the brought commits change, beside those of reviewed commits and the text of reviews."""

    def __init__(
        self, ask: Ask, brought: Collection[str], reviewed: Collection[str], texts: list[str]
    ) -> None:
        self._ask, self._brought = ask, brought
        self._patches: dict[str, dict[str, str]] = defaultdict(dict)
        self._new_phrases: dict[str, Phrases] = {}
        self._touched = files = self._files([*brought, *reviewed])
        self._paths = {path for commit in brought for path in files[commit]}
        wanted = self._paths & {path for commit in reviewed for path in files[commit]}
        wanted.update(*map(self._cited, texts))
        lines = self._lines([commit for commit, paths in files.items() if paths & wanted], wanted)
        self._changed = lines
        self._new: dict[str, set[str]] = defaultdict(set)
        for commit in brought:
            for path, changed in lines[commit].items():
                self._new[path] |= changed
        self.copied = {commit for commit in reviewed if self._is_copied(commit)}
        """The reviewed commits that were squashed, picked or rebased into the brought ones."""

    def _cited(self, text: str) -> list[str]:
        return [path for path in self._paths if path.rpartition("/")[2] in text]

    def cited_in(self, text: str) -> bool:
        return bool(self._cited(text))

    def quoted_in(self, text: str) -> bool:
        """Whether a review quotes a line that the brought commits add."""
        added = (line for path in self._cited(text) for line in self._new[path] if line[0] == "+")
        lines = [line[1:].rstrip(";,") for line in added]
        bare = _LAYOUT.sub("", text) if lines else ""
        return any(len(line) >= _LEAST_QUOTED and line in bare for line in lines)

    def is_elsewhere(self, text: str, work: Collection[str]) -> bool | None:
        """Whether every finding is in a part of the reviewed work that is not brought. None with none."""
        paths, claims = (re.findall(_FIELD.format(name), text) for name in ("file", "claim"))
        if not claims:
            return None if re.findall(_FIELD.format("findings"), text) == ["[]"] else False
        is_whole = len(paths) == len(claims) and len(text) < _LONGEST_WHOLE
        return is_whole and all(self._is_left_behind(path, work) for path in set(paths))

    def _is_left_behind(self, path: str, work: Collection[str]) -> bool:
        if path not in self._paths:
            return any(path in self._touched[commit] for commit in work)
        theirs = {line for commit in work for line in self._changed[commit].get(path, ())}
        is_apart = len(theirs) > _FEW_LINES and theirs.isdisjoint(self._new[path])
        return is_apart and not any(self._is_reformatted(commit, path) for commit in work)

    def _is_copied(self, commit: str) -> bool:
        """Whether all of a commit is there again, or most of what it added to one file."""
        lines, files = self._changed[commit], self._touched[commit]
        if any(lines.values()) and files <= self._paths and all(lines[p] <= self._new[p] for p in lines):
            return True
        for path, changed in lines.items():
            added = {line for line in changed if line[0] == "+"}
            again = sum(map(len, added & self._new[path]))
            if again >= max(_LEAST_COPIED, sum(map(len, added)) / 2):
                return True
        return any(self._is_reformatted(commit, path) for path in lines)

    def _is_reformatted(self, commit: str, path: str) -> bool:
        """Whether the brought commits add, in any layout, what this one added to a file."""
        if path not in self._new_phrases:
            self._new_phrases[path] = set().union(*(self._phrases(each, path) for each in self._brought))
        new = self._new_phrases[path]
        return bool(new) and is_within(self._phrases(commit, path), new)

    def _phrases(self, commit: str, path: str) -> Phrases:
        rows = self._patches[commit].get(path, "").split("\n")
        added, removed = (phrases(" ".join(row[1:] for row in rows if row[:1] == sign)) for sign in "+-")
        return added - removed

    def _diff(self, commits: Collection[str], *options: str) -> list[str]:
        command = ("diff-tree", "--stdin", "-r", "--root", "--no-renames", "--format=%x01%H", *options)
        listing = self._ask(*command, stdin="\n".join(commits) + "\n")
        return f"\n{listing}".split("\n\1")[1:]

    def _files(self, commits: Collection[str]) -> dict[str, set[str]]:
        parts = (part.split("\n") for part in self._diff(commits, "--name-only"))
        return defaultdict(set, {commit: set(filter(None, paths)) for commit, *paths in parts})

    def _lines(self, commits: Collection[str], paths: Collection[str]) -> dict[str, dict[str, set[str]]]:
        """Return each changed line with its sign and without its layout. Moved lines are left out."""
        found: dict[str, dict[str, set[str]]] = defaultdict(dict)
        only = [f":(literal){path}" for path in paths] if len(paths) <= 100 else []
        for part in self._diff(commits, "-U0", "--", *only) if commits else ():
            commit, *patches = part.split("\ndiff --git a/")
            for patch in patches:
                head, _, body = patch.partition("\n@@")
                name = head.partition("\n")[0]
                rows = [(row[:1], _LAYOUT.sub("", row[1:])) for row in body.split("\n")]
                added, removed = ({code for sign, code in rows if sign == each and code} for each in "+-")
                changed = {f"+{code}" for code in added - removed} | {f"-{code}" for code in removed - added}
                path = name[: (len(name) - len(" b/")) // 2]
                found[commit.strip()][path], self._patches[commit.strip()][path] = changed, body
        return found
