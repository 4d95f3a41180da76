"""A stand-in for a model: `python scripted_agent.py FOLDER` answers each step as FOLDER/script.json says.

A step's entry is data to print as JSON, `{"say": TEXT}`, `{"do": "hang" | "crash" | "echo"}`, or
`{"turns": [...]}` with one of those for each call. Every call is recorded in FOLDER.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = {
    "intent": '"clarity"',
    "state-bug": '"invariant"',
    "compliance": '"rule_file"',
    "regression": '"history"',
    "verify": '"doubts"',
    "overlap": '"compatible"',
    "duplicate": '"distinct"',
}
"""Each step, by a word that only its schema has."""
DEFAULTS = {
    "intent": {"goal": "Speed up the cart", "clarity": "clear"},
    "verify": {"reason": "Traced it.", "confidence": 85},
    "overlap": {"ruling": "unsure", "reason": "Vague."},
    "duplicate": {"ruling": "unsure", "reason": "Vague."},
}


class ScriptedAgent:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.command = shlex.join([sys.executable, "-S", __file__, str(folder)])
        self.script()

    def script(self, **steps):
        entries = {name.replace("_", "-"): entry for name, entry in steps.items()}
        (self.folder / "script.json").write_text(json.dumps(entries))
        return self.command

    def calls(self, step="*"):
        """Each call's prompt and environment."""
        return [json.loads(path.read_text()) for path in self.folder.glob(f"call-{step}-*")]

    def prompts(self, step="*"):
        return [call["prompt"] for call in self.calls(step)]

    def hung(self):
        """The ids of the processes that were told to hang, and of their children."""
        return [int(path.name.removeprefix("pid-")) for path in self.folder.glob("pid-*")]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


def main(folder):
    prompt = sys.stdin.read()
    step = next(name for name, word in STEPS.items() if word in prompt.rpartition("Its JSON Schema:")[2])
    assert os.environ["REVIEWGATE_AGENT_STEP"] == ("arbitrate" if step in ("overlap", "duplicate") else step)
    turn = len(list(folder.glob(f"call-{step}-*")))
    with tempfile.NamedTemporaryFile("w", dir=folder, prefix=f"call-{step}-", delete=False) as record:
        json.dump({"prompt": prompt, "env": dict(os.environ)}, record)
    script = json.loads((folder / "script.json").read_text())
    entry = script.get(step) or script.get("every") or DEFAULTS.get(step, {"findings": []})
    if "turns" in entry:
        entry = entry["turns"][turn]
    if entry.get("do") == "hang":
        child = subprocess.Popen(["sh", "-c", "trap '' TERM INT; exec sleep 120"])
        for pid in (child.pid, os.getpid()):
            (folder / f"pid-{pid}").touch()
        time.sleep(120)
    elif entry.get("do") == "crash":
        print(json.dumps({"findings": []}))
        sys.exit("out of credit")
    print(prompt if entry.get("do") == "echo" else entry.get("say", json.dumps(entry)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
