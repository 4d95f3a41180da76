"""A real git repository, driven as a user would drive it."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from tests.support.forking import run_reviewgate


class Repo:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root):
        Path(root).mkdir(parents=True, exist_ok=True)
        repo = cls(Path(root).resolve())
        repo.git("init", "-q", "-b", "main")
        with (repo.root / ".git/config").open("a") as config:
            config.write("[user]\n\tname = Test\n\temail = test@example.invalid\n")
            config.write("[maintenance]\n\tauto = false\n")  # Else each commit starts a second process.
        return repo

    def git(self, *args):
        done = subprocess.run(["git", *map(str, args)], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, path, content):
        """Write text or bytes as they are, and data as YAML or JSON according to the name."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = yaml.safe_dump(content) if target.suffix in (".yaml", ".yml") else json.dumps(content)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def commit(self, files, message="Change"):
        """Commit `files`, where None deletes one, and whatever is staged. Returns the SHA."""
        for path, content in files.items():
            if content is None:
                self.git("rm", "-q", "--", path)
            else:
                self.write(path, content)
        if written := [path for path, content in files.items() if content is not None]:
            self.git("add", "-f", "--", *written)
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def run(self, *args, stdin="", env=None, cwd=".", fork=True):
        """Run the reviewgate command. Pass `fork=False` to test what happens while Python starts."""
        words, env = [*map(str, args)], os.environ | (env or {})
        done = run_reviewgate(words, cwd=self.root / cwd, stdin=stdin, env=env, fork=fork)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    def check(self, *args, **options):
        return self.report("check", *args, **options)

    def report(self, command, *args, **options):
        """The JSON report of a command, with the exit status under `exit`."""
        done = self.run(command, *args, "--format", "json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout) | {"exit": done.returncode}
