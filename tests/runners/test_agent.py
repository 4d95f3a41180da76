"""Presets, answers and child processes."""

import json
import tomllib
from pathlib import Path

import pytest
from msgspec import Struct

from reviewgate.git.repository import run_git
from reviewgate.runners import process
from reviewgate.runners.agent import Agent, parse_answer
from tests.support.reviewing import put_on_path
from tests.support.scripted_agent import alive, wait_for


class Answer(Struct):
    findings: list[str]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            "claude",
            "--print --no-session-persistence --strict-mcp-config --setting-sources user "
            "--tools Read,Grep,Glob",
        ),
        ("codex:big", "exec --color never --sandbox read-only --model big"),
        ("llm", "prompt --no-log"),
        ("ollama:qwen3:8b", "run --nowordwrap qwen3:8b"),
    ],
)
def test_a_preset_runs_its_program_read_only(tmp_path, monkeypatch, command, words):
    script = """cat > /dev/null; echo "{\\"findings\\": [\\"$*\\"]}" """
    put_on_path(monkeypatch, tmp_path / "bin", command.partition(":")[0], script)
    assert Agent(command, tmp_path, 60).ask("Review.", Answer).findings == [words]


@pytest.mark.parametrize("editing", [False, True])
def test_gemini_is_held_by_a_policy(tmp_path, editing):
    policy = Path(Agent("gemini", tmp_path, 60).command_line(editing=editing)[-1])
    (rule,) = tomllib.loads(policy.read_text())["rule"]
    assert {"exit_plan_mode", "run_shell_command"} <= set(rule["toolName"])
    assert (rule["decision"], "write_file" in rule["toolName"]) == ("deny", not editing)


def test_an_edited_script_is_asked_again(tmp_path):
    for word in ("old", "newer"):
        (tmp_path / "agent.sh").write_text(f"echo '{json.dumps({'findings': [word]})}'")
        assert Agent("sh agent.sh", tmp_path, 60).ask("Review.", Answer).findings == [word]


@pytest.mark.parametrize(
    "text",
    [
        '{"findings": ["a"]}',
        '```json\n["a"]\n```',
        'Use {braces} or {"other": 1}. Here:\n{\n "findings": ["a"], "more": 1}\nDone.',
        '<think>{"findings": ["first", "thoughts"]}</think>{"findings": ["a"]}',
    ],
)
def test_the_answer_is_found(text):
    assert parse_answer(text, Answer).findings == ["a"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No issues [] here.",
        '{"findings": null}',
        '{"findings": ["a bug"], "findings": []}',
        '{"error": "quota"}',
        '{"findings": []} or rather {"findings": ["a bug that was cut o',
        '{"findings": ' + "[" * 100_000,
    ],
    ids=range(7),
)
def test_what_is_no_answer_is_refused(text):
    with pytest.raises(ValueError, match=r"JSON|schema"):
        parse_answer(text, Answer)


def test_a_child_that_ends_leaves_nothing_behind(tmp_path):
    done = process.run("sleep 120 & echo $!", cwd=tmp_path, timeout=60, stdin=b"unread" * 10**6)
    assert (done.status, done.stopped) == (0, None)
    assert wait_for(lambda: not alive(int(done.stdout)))


def test_a_program_under_a_shell_gets_time_to_clean_up(tmp_path):
    inner = "trap 'sleep 0.1; touch cleaned; exit' TERM; touch ready; sleep 120 & wait"
    process.run(f'sh -c "{inner}" & until [ -e ready ]; do sleep 0.01; done', cwd=tmp_path, timeout=60)
    assert (tmp_path / "cleaned").exists()


def test_a_copy_of_the_token_is_removed_too(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "a-long-secret")
    monkeypatch.setenv("HEADER", "Bearer a-long-secret")
    assert not {"GH_TOKEN", "HEADER"} & process.child_environment().keys()


def test_gitlab_tokens_are_withheld_and_only_git_keeps_the_jobs_own(monkeypatch, tmp_path):
    monkeypatch.setenv("GITLAB_TOKEN", "personal-secret")
    monkeypatch.setenv("CI_JOB_TOKEN", "secret-of-the-job")
    assert b"secret" not in process.run("echo $GITLAB_TOKEN $CI_JOB_TOKEN", cwd=tmp_path, timeout=60).stdout
    alias = ("-c", "alias.say=!echo $GITLAB_TOKEN $CI_JOB_TOKEN", "say")
    for timeout in (None, 60):
        assert run_git(tmp_path, *alias, timeout=timeout).stdout == b"secret-of-the-job\n"
