"""Presets, answers and child processes."""

import json
import threading
import tomllib
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from reviewgate.git.repository import run_git
from reviewgate.runners import agent, process
from reviewgate.runners.agent import Agent, AgentError, parse_answer
from tests.support.reviewing import put_on_path
from tests.support.scripted_agent import alive, wait_for


class Answer(agent.Answer, frozen=True):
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
    ],
)
def test_a_preset_runs_its_program_read_only(tmp_path, monkeypatch, command, words):
    script = """cat > /dev/null; echo "{\\"findings\\": [\\"$*\\"]}" """
    put_on_path(monkeypatch, tmp_path / "bin", command.partition(":")[0], script)
    assert Agent(command, tmp_path, 60).ask("Review.", Answer, step="verify").findings == [words]


@pytest.mark.parametrize("editing", [False, True])
def test_gemini_is_held_by_a_policy(tmp_path, editing):
    policy = Path(Agent("gemini", tmp_path, 60).command_line(editing=editing)[-1])
    (rule,) = tomllib.loads(policy.read_text())["rule"]
    assert {"exit_plan_mode", "run_shell_command"} <= set(rule["toolName"])
    assert (rule["decision"], "write_file" in rule["toolName"]) == ("deny", not editing)


def test_gemini_gets_at_signs_escaped_and_trusts_only_the_folder_beside_a_temporary_checkout(
    tmp_path, monkeypatch
):
    (checkout := tmp_path / "own/shop").mkdir(parents=True)
    script = f'cat > {tmp_path}/prompt; echo "$PWD $*" > {tmp_path}/call; '
    script += """printf %s '{"findings": ["\\@cache"]}'"""
    put_on_path(monkeypatch, tmp_path / "bin", "gemini", script)
    for temporary, folder in ((False, checkout), (True, checkout.parent)):
        answer = Agent("gemini", checkout, 60, temporary=temporary).ask("+@cache", Answer, step="verify")
        started_in, *flags = (tmp_path / "call").read_text().split()
        assert (answer.findings, started_in, "--skip-trust" in flags) == (["@cache"], str(folder), temporary)
        assert (tmp_path / "prompt").read_text().startswith("+\\@cache")


@pytest.mark.parametrize(("reading", "whole"), [("cat", True), ("tail -c 4000", False)])
def test_an_answer_to_the_end_of_a_prompt_is_refused(tmp_path, monkeypatch, reading, whole):
    script = f"""echo "{{\\"findings\\": [], \\"receipt\\": \\"$({reading} | head -1)\\"}}" """
    put_on_path(monkeypatch, tmp_path / "bin", "llm", script)
    with nullcontext() if whole else pytest.raises(AgentError, match="only the end"):
        assert Agent("llm", tmp_path, 60).ask("A line.\n" * 5000, Answer, step="verify").findings == []


@pytest.mark.parametrize(
    ("status", "reply", "fault"),
    [
        (200, {"done": True, "done_reason": "stop", "response": '{"findings": []}'}, None),
        (200, {"done": True, "done_reason": "length", "response": '{"findings": []}'}, "cut the answer"),
        (400, {"error": "the input length exceeds the context length"}, "exceeds the context"),
    ],
)
def test_ollama_is_given_room_and_may_not_cut(tmp_path, monkeypatch, status, reply, fault):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
        with pytest.raises(AgentError, match=fault) if fault else nullcontext():
            assert (
                Agent("ollama:qwen3:8b", tmp_path, 60).ask("x" * 50_000, Answer, step="verify").findings == []
            )
        server.shutdown()
    assert (asked[0]["model"], asked[0]["truncate"], asked[0]["options"]) == (
        "qwen3:8b",
        False,
        {"num_ctx": 32768},
    )


def test_an_edited_script_is_asked_again(tmp_path):
    for word in ("old", "newer"):
        (tmp_path / "agent.sh").write_text(f"echo '{json.dumps({'findings': [word]})}'")
        assert Agent("sh agent.sh", tmp_path, 60).ask("Review.", Answer, step="verify").findings == [word]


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
        '{"findings": ["a bug"], "findings": []}',
        '{"error": "quota"}',
        '{"findings": []} or rather {"findings": ["a bug that was cut o',
        '{"findings": ' + "[" * 100_000,
    ],
    ids=range(6),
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
