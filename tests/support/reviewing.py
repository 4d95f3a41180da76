"""Short ways to run `review`, and a small change to run it on."""

from tests.support.reviews import numbered

BUGGY = "def last(items):\n    count = len(items)\n    return items[count]\n"
FIXED = BUGGY.replace("[count]", "[count - 1]")
CART = numbered(40)
CHANGED = "total = cached_total"
"""What `change_cart` puts on line 20."""


def review(repo, *args, **options):
    return repo.report("review", *args, **options)


def note(report, label):
    """What the notes with this label say."""
    return " ".join(each.partition(": ")[2] for each in report["notes"] if each.startswith(f"{label}: "))


def configure(repo, **settings):
    repo.write(".reviewgate/config.yaml", settings)


def change_cart(repo, line=CHANGED, **files):
    repo.commit({"cart.py": CART, **{f"{name}.md": text for name, text in files.items()}}, "Add the cart")
    repo.commit({"cart.py": CART.replace("value_20 = compute(20)", line)}, "Cache the total")


def claim(**more):
    said = {"claim": "The total is stale after a removal", "fix": "Recompute it"}
    return {"file": "cart.py", "line": 20, "quote": CHANGED, **said, **more}


def state_bug(**more):
    evidence = {"variable": "total", "path": "remove, then read", "invariant": "it is the sum of the items"}
    return {"findings": [claim(**evidence | more)]}


def verdict(confidence, **more):
    return {"reason": "Traced it.", "confidence": confidence, **more}


def put_on_path(monkeypatch, folder, name, script):
    """A stand-in for a program, as a shell script."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
