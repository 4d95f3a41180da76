"""Save reviews as drops of the branch."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import count
from pathlib import Path

from reviewgate.decoding.files import check_size
from reviewgate.decoding.text import decode
from reviewgate.engine.context import MatchCache
from reviewgate.engine.identify import identify
from reviewgate.engine.intake import distinct, problems
from reviewgate.engine.verify import verify
from reviewgate.git.diff import commit_uncommitted, uncommitted_files
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.member import Json, Member, Reviews, Source
from reviewgate.model.report import Entry
from reviewgate.model.results import Captured
from reviewgate.project.inputs import own_folder
from reviewgate.project.load import from_runs, load
from reviewgate.project.project import Project
from reviewgate.sarif.build import make_run
from reviewgate.store.drops import DROPS, NO_COMMIT, create_file, make_folder
from reviewgate.writers.stored import render_drop


def capture(project: Project, inputs: Sequence[str], slug: str | None, target: str | None) -> Captured:
    """Save the inputs as drops, unless one of them cannot be read."""
    reviews = load(project, inputs)
    # A problem that an input only records, as a report does, is saved with it.
    unread = [p for p in reviews.problems if not reviews.sources or any(w.endswith(p.input) for w in inputs)]
    if unread:
        return Captured(warnings=reviews.warnings, errors=unread)
    return Captured(
        drops=save_drops(project, reviews, slug, target),
        warnings=reviews.warnings,
        gaps=problems(reviews.problems, reviews.sources, reviews.members, ()),
        registries=[name for _, name in reviews.registries],
    )


def save_drops(
    project: Project,
    reviews: Reviews,
    slug: str | None = None,
    target: str | None = None,
    *,
    keep_names: bool = False,
) -> list[Path]:
    """Write one drop named `slug`, or without it one for each reviewer, and return their paths.

    Several reviewers in one drop keep their own names, since only different reviewers' findings merge; with
    `keep_names`, so does a single one. An input that could not be read is saved as a failed review.
    """
    folder, now = own_folder(project, "capture"), datetime.now(UTC)
    reviews += from_runs(
        make_run("sarif", each.input, [], slug=each.input, input=each.input, failures=[each.message])
        for each in reviews.problems
    )
    sources, members = distinct(reviews)
    entries = _entries(project, members)
    seen, filled = _uncommitted(project, entries)
    for member, code in _quotes(project, entries).items():
        filled.setdefault(member, {})["quote"] = code
    groups: dict[str, list[Source]] = {}
    for source in sources:
        groups.setdefault(slug or source.slug, []).append(source)
    head, paths = project.snapshot.commit, []
    for name, group in groups.items():
        alone = len({source.slug for source in group}) == 1
        stamps: dict[Source, Json] = {
            source: {
                "slug": name if alone and not keep_names else source.slug,
                "commit": source.commit or head,
                "captured_at": source.captured_at or now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                "target": target or source.target,
                **({} if source.commit else {"seen": seen}),
            }
            for source in group
        }
        own = [entry for entry in entries if entry.member.source in stamps]
        content = render_drop(name, project.branch or "", stamps, own, filled, reviews.rulings).encode()
        check_size(len(content), f"the drop of {name}", project.config.limits, "yaml_mib")
        stem = f"{_file_name(name)}-{(head or NO_COMMIT)[:7]}-{now:%Y%m%dT%H%M%SZ}"
        prepare_folder(project, folder)
        names = (f"{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in count(1))
        paths.append(create_file(folder, names, content))
    return paths


def prepare_folder(project: Project, folder: Path) -> None:
    """Create a drop folder, and have git ignore it unless the team commits its drops."""
    root = folder.parents[len(Path(DROPS, project.branch or "").parts) - 1]
    ignore = root / DROPS / ".gitignore"
    settled = os.path.lexists(ignore) or (project.repo and project.repo.tracks(DROPS))
    make_folder(folder, None if settled else ignore)


def _uncommitted(project: Project, entries: Sequence[Entry]) -> tuple[str | None, dict[Member, Json]]:
    """Return a commit of the reviewed code, if that is not HEAD's, and the members that belong to it.

    Followed from HEAD, their lines would look edited, and so fixed, once they are committed.
    """
    repo, against = project.repo, project.options.against or "worktree"
    if not (repo and against in ("worktree", "index") and (dirty := uncommitted_files(repo))):
        return None, {}
    apart = [entry for entry in entries if entry.place.path in dirty and not entry.member.commit]
    new = {path for entry in apart if (path := entry.place.path) and not dirty[path]}
    seen = (
        commit_uncommitted(repo, staged=against == "index", new=new) if new or any(dirty.values()) else None
    )
    # With no such commit, they count where they are.
    return seen, {entry.member: {"commit": seen or "uncommitted"} for entry in apart}


def _file_name(slug: str) -> str:
    """Return a file name that is not hidden, is not a plan's, and is not a path."""
    return re.sub(r"[^\w.+-]+", "-", slug).strip("._-")[:50] or "review"


def _entries(project: Project, members: Sequence[Member]) -> list[Entry]:
    """Place the members, in their own order, in the code that the reviewer saw."""
    snapshot = open_snapshot(project.repo, project.root, project.options.against or "worktree")
    places = verify(members, snapshot)
    entries = {e.member: e for e in identify(members, places, project.config, MatchCache(project.config))}
    return [entries[member] for member in members]


def _quotes(project: Project, entries: Sequence[Entry]) -> dict[Member, str]:
    """Return the code at each member that quotes none, unless it stands at or beside a secret."""

    @cache
    def reviewed(commit: str, path: str) -> list[str]:
        content = project.repo.read(commit, path) if project.repo else None
        return decode(content or b"").text.split("\n")

    quotes = {}
    for entry in entries:
        member, place = entry.member, entry.place
        code, first = place.code, member.line_start
        if member.quote or member.malformed or not (code and code.strip() and first and place.path):
            continue
        if place.rivals:  # A quote from one of the files would later pass for proof that it was meant.
            continue
        if member.commit:
            then = reviewed(member.commit, place.path)[first - 1 : first + code.rstrip("\n").count("\n")]
            if " ".join(then).split() != code.split():
                continue
        quotes[member] = code
    return quotes
