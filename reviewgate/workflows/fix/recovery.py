"""Put the checkout back after a run of `fix` that was killed before it could do so itself.

That is never done unasked, because what the user has changed since cannot be told from what the run left.
"""

import os
from contextlib import suppress

from reviewgate.model.errors import ReviewgateError
from reviewgate.project.project import Project
from reviewgate.runners.process import uninterrupted
from reviewgate.store.files import locked, write_atomically
from reviewgate.store.fix_runs import Journal
from reviewgate.workflows.fix.guard import Guard
from reviewgate.workflows.fix.workspace import content_of, put_content
from reviewgate.writers.common.wording import some


def refuse_after_a_kill(project: Project) -> None:
    """Half a fix would make its finding look stale, so nothing is judged or fixed on top of one."""
    journal = Journal(project.root, project.repo)
    if journal.unfinished():
        with locked(journal.folder / "lock"):
            if record := journal.unfinished():
                raise ReviewgateError(
                    "an earlier run of `fix` was killed, and may have left half a fix in your files",
                    remedy=f"Run `reviewgate fix --restore`. To keep them as they are, delete {record}.",
                )


def restore(project: Project) -> list[str]:
    """Put back every file as it was before the killed run, and say what was done."""
    journal = Journal(project.root, project.repo)
    with locked(journal.folder / "lock"), uninterrupted():
        if not (record := journal.unfinished()):
            return ["No run of `fix` was killed, so there is nothing to restore."]
        journal.resume(record)
        guard = Guard(project, journal)
        undone = guard.recover()
        for path in journal.state["written"]:
            place, before = project.root / path, content_of(journal.run_folder / "before" / path)
            if (now := content_of(place)) != before and place.resolve() == place:
                if now is not None:
                    write_atomically(guard.aside / "restored" / path, [now])
                put_content(place, before)
                if before is None:
                    with suppress(OSError):
                        os.removedirs(place.parent)  # It stops at the first folder that holds anything.
                undone.paths.append(path)
        if undone.lost:
            journal.finish()
            remedy = f"The rest is restored. What was saved is in {journal.run_folder}."
            raise ReviewgateError(f"{some(undone.lost)} could not be put back", remedy=remedy)
        journal.finish()
        guard.close()
    names = [*sorted(set(undone.paths)), *["what was staged"] * undone.git]
    if not names:
        return ["The killed run had changed nothing."]
    return [f"Restored: {some(names, 50)}.", f"What stood there is kept in {guard.aside}."]
