"""Reviews with literal fixes, scripted agents, and the state of a checkout."""

import shlex
import sys

from tests.support.reviews import result


def replacing(rule, line, *replacements, path="app.py", target=None, **more):
    """A result whose fix is `replacements`: each a region and its new text, or only text for the line."""
    pairs = (each if isinstance(each, tuple) else ({"startLine": line}, each) for each in replacements)
    change = {
        "artifactLocation": {"uri": target or path},
        "replacements": [{"deletedRegion": old, "insertedContent": {"text": new}} for old, new in pairs],
    }
    return result(rule, line, path=path, fixes=[{"artifactChanges": [change]}], **more)


def columns(line, start, end, last=None):
    return {"startLine": line, "startColumn": start, "endLine": last or line, "endColumn": end}


def script(repo, name, code):
    """The command line of a Python program that lies beside the repository."""
    file = repo.root.parent / f"{name}.py"
    prelude = "import os, subprocess, sys, time\nfrom pathlib import Path\nBESIDE = Path(__file__).parent\n"
    file.write_text(prelude + code)
    return shlex.join([sys.executable, str(file)])


def fix(repo, *args, **options):
    return repo.report("fix", *args, **options)


def statuses(report):
    """The outcomes, in order of file and line."""
    return [row["status"] for row in sorted(report["fixes"], key=lambda r: (r["file"], r["line_start"] or 0))]


def state(repo):
    """All that a user could lose."""
    files = {
        str(path.relative_to(repo.root)): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in repo.root.rglob("*")
        if ".git" not in path.parts
    }
    queries = ("ls-files --stage", "for-each-ref", "stash list", "symbolic-ref HEAD", "config --local -l")
    return files | {query: repo.git(*query.split()) for query in queries}
