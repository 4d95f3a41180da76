"""Chooses where the paths of one report start."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reviewgate.engine.verify.paths import (
    MOST_NAMESAKES,
    Candidates,
    Site,
    Sites,
    is_absolute,
    is_inside,
    relative_to,
)
from reviewgate.engine.verify.search import says_something
from reviewgate.engine.verify.trail import Versions
from reviewgate.model.member import REDACTED, Member, Source
from reviewgate.model.placement import TOP, Root
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import Snapshot

Cited = tuple[str, str | None]
"""A path as the report gives it, and the reviewed commit."""

_STATED_VOTES = 3
"""The tool's own statement outweighs the current folder and the report's folder together."""
_LEADING_ROOTS = 8
_TOOL_QUOTES = 10
"""So many of a tool's snippets from one file tell that file from its namesakes."""
_MOUNTS = (
    r"/(?:(?:app|src|code|data|mnt|repo|project|scan|source|work|workdir|workspace|build|tmp/lint|usr/src/app"
    r"|github/workspace|var/www/html|opt/app|home/node/app|workspaces/[^/]+)/)?"
)
_CHECKOUTS = (
    r"(?:.*/(?:_?work|__w|[A-Za-z]:/a)/([^/]+)/\1|/builds/[^/]+/[^/]+|.*/\d+/s|[A-Za-z]:/a/([^/]+)/\2)/"
)
"""Where GitHub, GitLab and Azure put a checkout."""


class Reading(NamedTuple):
    """One thing that a cited path may mean."""

    site: Site
    root: Root = TOP


class _Fit(NamedTuple):
    """How well a file agrees with the members that cite it."""

    quotes: frozenset[str]
    """Those that it holds, or held when it was reviewed."""
    long_enough: bool


class Roots:
    """Weighs the roots of one report by its paths, its quotes, and the folders that it came from."""

    def __init__(
        self,
        source: Source,
        cited: Mapping[Cited, Sequence[Member]],
        snapshot: Snapshot,
        sites: Sites,
        candidates: Candidates,
    ) -> None:
        self._cited, self._snapshot, self._sites, self._candidates = cited, snapshot, sites, candidates
        self._folders = folders = source.folders
        self._prose = source.is_drop or any(members[0].prose for members in cited.values())
        self._stated = relative_to(snapshot.root, folders.stated) if folders.stated else ""
        hints = [folders.current, folders.report, *(_tails(self._stated) if self._stated else ())]
        self._hinted = sorted({up for hint in hints if is_inside(hint) for up in _upwards(hint)})
        self._paths = {key: relative_to(snapshot.root, key[0]) for key in cited}
        self._files: dict[Root, dict[Cited, Site]] = {}
        self._votes: Counter[Root] = Counter()
        self._fits: dict[tuple[Cited, Site], _Fit] = {}
        self._quoted: dict[Cited, frozenset[str]] = {}

    def plain(self) -> dict[Cited, list[Reading]] | None:
        """The usual case, quickly: every path names a file as it is, and nothing points at a subfolder."""
        if any(self._hinted):
            return None
        sites = {key: self._sites.as_written(*key) for key in self._cited}
        if all(site.is_known or self._is_exact(key) for key, site in sites.items()):
            return {key: [Reading(site)] for key, site in sites.items()}
        return None

    def misquotes(self, key: Cited, site: Site) -> bool:
        """Whether a quote is in no version of the file, so that another file may be meant."""
        quotes = self._quotes(key)
        return bool(quotes) and not self._is_exact(key) and self._fit(key, site).quotes != quotes

    def weighed(self) -> dict[Cited, list[Reading]]:
        """For each path, its readings under every root that no other root beats, the likeliest first."""
        self._collect()
        self._vote()
        order = sorted(self._files, key=self._rank)
        every: dict[Cited, list[Root]] = {key: [] for key in self._cited}
        best: dict[Cited, list[Root]] = {key: [] for key in self._cited}
        for root in order:
            for key in self._files[root]:
                every[key].append(root)
        # Paths and votes beat most roots without a read, so the roots are tried in that order.
        for root in order:
            keys = self._files[root]
            if not any(self._beats(other, root) for other in every[next(iter(keys))] if other != root):
                for key in keys:
                    best[key].append(root)
        leader = order[0] if order else TOP
        return {key: self._readings(key, best[key] or every[key], every, leader) for key in self._cited}

    def _is_exact(self, key: Cited) -> bool:
        """A path under our own root leaves nothing to choose."""
        return key[0].startswith("/") and is_inside(self._paths[key])

    def _collect(self) -> None:
        free = {key: path for key, path in self._paths.items() if not self._is_exact(key)}
        for key, path in free.items():
            for root, site in self._candidates.of(path, key[1], self._hinted).items():
                self._files.setdefault(root, {})[key] = site
        # A very common name is not listed under all of its roots.
        for root in sorted(self._files, key=self._rank)[:_LEADING_ROOTS]:
            files = self._files[root]
            for key, path in free.items():
                if key not in files and (found := self._candidates.under(root, path, key[1])):
                    files[key] = found

    def _vote(self) -> None:
        for folder in (self._folders.current, self._folders.report):
            self._votes.update(self._nearest(folder))
        stated = self._stated
        if stated and is_inside(stated):
            self._votes.update(dict.fromkeys(self._nearest("" if stated == "." else stated), _STATED_VOTES))
        elif stated:
            # Another computer's folder is ours of the same name, unless a mount point took that name.
            weight = 2 if re.fullmatch(_MOUNTS, f"{stated}/") else _STATED_VOTES
            named = next((Root("", tail) for tail in _tails(stated) if Root("", tail) in self._files), None)
            self._votes.update({named: weight} if named else {})
        self._votes.update(root for root in self._files if root.prefix and self._is_usual(root))

    def _nearest(self, folder: str) -> Iterator[Root]:
        """The roots that a tool has when it runs in that folder, or else in the nearest one above it."""
        by_steps: dict[int, list[Root]] = {}
        for root in self._files:
            by_steps.setdefault(root.prefix.split("/").count(".."), []).append(root)
        for steps, roots in by_steps.items():
            for up in _upwards(folder)[steps:]:
                if found := [root for root in roots if root.folder == up or self._reaches(root, up)]:
                    yield from found
                    break

    def _reaches(self, root: Root, folder: str) -> bool:
        """Whether absolute paths lead from the top into that folder."""
        files = self._files[root].values() if is_absolute(root.prefix) and not root.folder else ()
        return any(site.path.startswith(f"{folder}/") for site in files)

    def _is_usual(self, root: Root) -> bool:
        """Whether the prefix is one that commonly stands before a repository's paths."""
        ours = self._snapshot.root
        if not is_absolute(root.prefix):
            return root.prefix in ("a/", "b/") or f"{ours.as_posix()}/".endswith(f"/{root.prefix}")
        if re.fullmatch(_MOUNTS, root.prefix):
            return True
        return not root.folder and bool(
            re.fullmatch(_CHECKOUTS, root.prefix) or root.prefix.endswith(f"/{ours.name}/")
        )

    def _rank(self, root: Root) -> tuple[int, int, int, bool, Root]:
        # A usual mount point is taken whole. Of any other prefix the shortest leaves the longest tail.
        length = -len(root.prefix) if root.prefix and self._is_usual(root) else len(root.prefix)
        return -len(self._files[root]), -self._votes[root], length, not root.folder, root

    def _beats(self, winner: Root, loser: Root) -> bool:
        """Whether the first explains all that the second does, and the evidence prefers it."""
        ours, theirs = self._files[winner], self._files[loser]
        if not ours.keys() >= theirs.keys():
            return False
        more, lead = len(ours) > len(theirs), self._votes[winner] - self._votes[loser]
        if self._prose and loser == TOP:  # A reviewer who reads a diff cites from the top, wherever it runs.
            lead = min(lead, 0)
        quoted = [key for key in theirs if self._quotes(key)]
        for key in quoted:
            held = self._fit(key, ours[key]).quotes
            if held != self._quotes(key) and not held >= self._fit(key, theirs[key]).quotes:
                return False
        # A tool spells all its paths from one root. Prose may shorten some.
        if more and (lead >= 0 or not self._prose):
            return True
        if lead > 0 and not self._votes[loser]:
            return True
        fits = [(self._fit(key, ours[key]), self._fit(key, theirs[key])) for key in theirs]
        if lead < 0:
            return any(a.quotes for a, _ in fits) and not any(b.quotes for _, b in fits)
        if any(a.quotes != b.quotes for a, b in fits):
            return True
        if any(b.long_enough > a.long_enough for a, b in fits):
            return False
        return lead > 0 or any(a.long_enough > b.long_enough for a, b in fits)

    def _readings(
        self, key: Cited, best: list[Root], every: Mapping[Cited, list[Root]], leader: Root
    ) -> list[Reading]:
        if not best:
            return [Reading(self._absent(key, leader))]
        readings = self._distinct(key, best)
        first = readings[0].root
        # Prose names one file in full and the next by the end of its path, which may fit only one file.
        shortened = self._prose and not first.prefix
        if len(every[key]) == 1 and (shortened or (first == leader and self._is_certain(first, key, leader))):
            return readings
        held = [self._fit(key, each.site).quotes for each in readings] if self._quotes(key) else []
        if not any(self._votes[root] for root in best):
            if all(len(every[other]) > MOST_NAMESAKES for other in self._files[first]):
                return [_doubt(key, f"the path could mean any of over {MOST_NAMESAKES} files")]
            if len(readings) > 1 and len(set(held)) < 2:
                return [_doubt(key, f"the path could mean any of {len(readings)} files")]
        if first.prefix and not any(held) and not self._is_possible(first, key, leader):
            return [_doubt(key, "only the end of the path is that of a file in the repository")]
        if any(m.quote_is_own for m in self._cited[key]) and frozenset().union(*held) != self._quotes(key):
            # A quote that was reformatted shows only when it is placed, so no namesake is ruled out.
            readings = self._distinct(
                key, [*best, *(root for root in every[key] if root.prefix == first.prefix)]
            )
        if not (any(held) or self._is_certain(first, key, leader)):
            readings.append(_doubt(key, f"nothing confirms that the path means {readings[0].site.path}"))
        return readings

    def _distinct(self, key: Cited, roots: list[Root]) -> list[Reading]:
        readings: dict[Site, Reading] = {}
        for root in roots:
            readings.setdefault(self._files[root][key], Reading(self._files[root][key], root))
        return list(readings.values())

    def _absent(self, key: Cited, leader: Root) -> Site:
        """The site of a path that names no file under any root."""
        site, path = self._sites.as_written(*key), self._paths[key]
        if site.doubt or self._is_exact(key):
            return site
        if "/" in path and self._quotes(key):
            namesake = self._sites.at(posixpath.basename(path), key[1])
            if namesake.is_known and self._fit(key, namesake).quotes:
                return _doubt(key, f"no such file, but {namesake.path} holds the quote").site
        inner = self._sites.at(posixpath.join(leader.folder, path), key[1])
        return inner if inner.doubt else site

    def _is_possible(self, root: Root, key: Cited, leader: Root) -> bool:
        """False for a prefix that the report's other paths, or the lack of any folder name, speak against."""
        if root != leader and len(self._files[leader]) > len(self._files[root]):
            if leader.prefix and root.prefix.startswith(leader.prefix):
                return False
            if len(self._files[root]) == 1 and not self._is_usual(root) and is_absolute(root.prefix):
                return False
        if self._is_certain(root, key, leader) or "/" in self._paths[key].removeprefix(root.prefix):
            return True
        return is_absolute(root.prefix) and bool(self._votes[root])

    def _is_certain(self, root: Root, key: Cited, leader: Root) -> bool:
        """Whether more speaks for the root than that the end of one path matches."""
        if len(self._files[root]) > 1 and (not root.prefix or is_absolute(root.prefix) or root == leader):
            return True
        if not root.prefix or root.prefix.startswith("../"):
            return bool(self._votes[root]) or (root == leader and not root.prefix)
        if self._is_usual(root):
            return True
        # This computer's own paths would start at our root, as the report's others do.
        alone = root == leader and not any(map(self._is_exact, self._cited))
        return alone and is_absolute(root.prefix) and "/" in self._paths[key].removeprefix(root.prefix)

    def _quotes(self, key: Cited) -> frozenset[str]:
        if key not in self._quoted:
            members = self._cited[key]
            own = {m.quote for m in members if m.quote and m.quote_is_own}
            snippets = sorted({m.quote for m in members if m.quote and m.quote != REDACTED} - own)
            self._quoted[key] = frozenset(filter(says_something, (*own, *snippets[:_TOOL_QUOTES])))
        return self._quoted[key]

    def _fit(self, key: Cited, site: Site) -> _Fit:
        if (key, site) not in self._fits:
            file = Versions(site, self._snapshot)
            versions = [each for each in (file.now, file.then, file.dirty) if each]
            held = frozenset(quote for quote in self._quotes(key) if any(v.quote(quote) for v in versions))
            last = max(member.line_start or 0 for member in self._cited[key])
            long_enough = file.unreadable or any(last <= max(len(v.text.lines), 1) for v in versions)
            self._fits[key, site] = _Fit(held, long_enough)
        return self._fits[key, site]


def root_notes(entries: Iterable[Entry]) -> Iterator[str]:
    """Which root each reviewer's paths were read from, where that is not plainly the repository's."""
    taken = {
        (
            entry.member.source.slug,
            entry.place.root,
            entry.place.rivals[0].root if entry.place.rivals else None,
        )
        for entry in entries
        if entry.place.rivals or entry.place.root not in (TOP, None)
    }
    for slug in {slug for slug, _, _ in taken}:
        own = [(root, rival) for name, root, rival in taken if name == slug and root]
        roots = {root for root, _ in own}
        if roots - {TOP} or any(rival for _, rival in own):
            note = f"The paths of {slug} are read from {_names(roots)}."
            if rivals := {rival for _, rival in own if rival} - roots:
                note += f" They may also start at {_names(rivals)}, so a finding counts if it does there."
            yield note


def _names(roots: set[Root]) -> str:
    names = [
        (f"{root.folder}/" if root.folder else "the repository's root")
        + (f" (which it calls {root.prefix})" if root.prefix else "")
        for root in sorted(roots)
    ]
    return ", ".join(names[:_LEADING_ROOTS]) + (" and more" if len(names) > _LEADING_ROOTS else "")


def _doubt(key: Cited, reason: str) -> Reading:
    return Reading(Site(key[0], doubt=reason))


def _upwards(folder: str) -> list[str]:
    """The folder and each one above it, up to the top."""
    parts = folder.split("/")[:64] if folder not in ("", ".") else []
    return ["/".join(parts[:count]) for count in range(len(parts), -1, -1)]


def _tails(folder: str) -> list[str]:
    """The longest first."""
    parts = [part for part in folder.split("/")[-8:] if part not in ("", ".", "..")]
    return ["/".join(parts[skip:]) for skip in range(len(parts))]
