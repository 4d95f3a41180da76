"""The client, against a server on loopback. Its pauses are recorded, not slept."""

import time
from contextlib import closing

import pytest

from reviewgate.hosts import HostError
from reviewgate.hosts.github.client import GitHub
from reviewgate.hosts.github.environment import find_target
from reviewgate.model.host import Thread
from tests.support.github import NUMBER, SLUG, TOKEN, FakeGitHub
from tests.support.pulls import both_servers


@both_servers
def server(request):
    with FakeGitHub(checked=request.param == "schema") as server:
        yield server


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def github(server, pauses):
    with closing(GitHub(find_target([], server.env), TOKEN, sleep=pauses.append)) as client:
        yield client


def discussion(github):
    return github.discussion(github.request(NUMBER))


def reply_once(github, server, thread):
    target = Thread(id=thread["id"], comments=())
    github.write_once(lambda: github.reply(target, "Done"), lambda: len(github.thread_comments(target)) > 1)
    return server.replies(thread)


def test_every_page_is_read_inside_threads_too(server, github):
    threads = [server.thread(f"Claim {n}") for n in range(250)]
    for n in range(230):
        server.answer(threads[240], f"Answer {n}", "maintainer")
        server.review(f"Review {n}")
        server.check(f"job {n}", "success")
        server.statuses.append({"context": f"status {n}", "state": "pending"})
    nodes = discussion(github).threads
    assert [node.comments[0].body for node in nodes] == [f"Claim {n}" for n in range(250)]
    assert nodes[240].comments[-1].body == "Answer 229"
    assert len(discussion(github).reviews) == 230
    assert [check.state for check in github.checks.of_commit("abc")] == ["passing"] * 230 + ["pending"] * 230


@pytest.mark.external
def test_the_schema_check_refuses_an_unknown_field():
    with FakeGitHub(checked=True) as server:
        assert "nonsense" in server._graphql("query { viewer { nonsense } }", {})["errors"][0]["message"]


@pytest.mark.parametrize(("status", "words"), [(401, "wrong or has expired"), (403, "needs read permission")])
def test_a_refusal_is_explained_and_not_repeated(server, github, status, words):
    server.fail("GET", status, body={"message": f"No: {TOKEN}"})
    with pytest.raises(HostError, match=words) as caught:
        github.request(NUMBER)
    assert TOKEN not in str(caught.value)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "headers", "message", "pause"),
    [
        (429, {"Retry-After": 7}, "Slow down", 7),
        (403, {"Retry-After": 3}, "Slow down", 3),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (502, {}, "Bad gateway", 0.5),
    ],
)
def test_a_passing_fault_is_waited_out(server, github, pauses, status, headers, message, pause):
    server.fail("GET", status, times=1, headers=headers, body={"message": message})
    assert github.request(NUMBER).number == NUMBER
    assert pauses == [pause]


def test_a_used_up_limit_is_awaited_only_if_it_ends_soon(server, github, pauses):
    def limit(seconds):
        return {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + seconds}

    errors = {"errors": [{"type": "RATE_LIMITED", "message": "Used up"}]}
    server.fail("graphql", 200, times=1, body=errors, headers=limit(100))
    assert discussion(github).threads == ()
    assert len(pauses) == 1
    server.fail("GET", 403, headers=limit(3000))
    with pytest.raises(HostError, match=r"rate limit is used up\. Try again in 50 minutes"):
        github.request(NUMBER)
    assert len(pauses) == 1


@pytest.mark.parametrize(("status", "headers"), [(502, {}), (429, {"Retry-After": 0})])
def test_a_lasting_fault_ends(server, github, status, headers):
    server.fail("GET", status, headers=headers)
    with pytest.raises(HostError):
        github.request(NUMBER)
    assert 1 < len(server.requests) <= 5


@pytest.mark.parametrize("errors", [[{"message": "Something went wrong"}], None])
def test_part_of_an_answer_under_http_200_is_an_error(server, github, errors):
    threads = {"reviewThreads": {"nodes": []} if errors else None}
    server.fail("graphql", 200, body={"data": {"repository": {"pullRequest": threads}}, "errors": errors})
    with pytest.raises(HostError):
        discussion(github)


def test_unknown_mergeability_is_waited_out_and_then_left_unknown(server, github):
    server.unknown_polls = 2
    assert github.settled_request(NUMBER).mergeable is True
    server.unknown_polls = 99
    assert github.settled_request(NUMBER).mergeable is None


def test_the_token_follows_no_redirect_and_no_link(server, github):
    server.check("test", log="It failed")
    assert b"It failed" in github.log(github.checks.of_commit("abc")[0])
    assert (server.requests[-1].path[:8], server.requests[-1].authorization) == ("/storage", None)
    with FakeGitHub() as other:
        server.fail("reviews", 200, times=1, body=[], headers={"Link": f'<{other.url}/x?page=2>; rel="next"'})
        assert discussion(github).reviews == ()
        assert server.requests[-1].query["page"] == "2"
        server.fail("reviews", 307, headers={"Location": f"{other.url}/x"})
        with pytest.raises(HostError, match="307"):
            discussion(github)
        assert other.requests == []


def test_a_renamed_repository_is_found_under_its_new_name(server):
    server.fail("OWNER/old", 301, headers={"Location": f"{server.url}/repositories/1"})
    with closing(GitHub(find_target([], server.env | {"GITHUB_REPOSITORY": "OWNER/old"}), TOKEN)) as github:
        assert (github.request(NUMBER).number, github.slug) == (NUMBER, SLUG)


@pytest.mark.parametrize("carried_out", [True, False])
def test_a_write_with_no_clear_answer_arrives_once(server, github, carried_out):
    server.fail("mutation", 502, times=1, carried_out=carried_out)
    assert reply_once(github, server, server.thread("Claim")) == ["Done"]
    assert len(server.writes) == (1 if carried_out else 2)


def test_a_write_is_repeated_after_a_rate_limit_and_writes_keep_their_distance(server, github, pauses):
    server.fail("mutation", 429, times=1, headers={"Retry-After": 5})
    assert reply_once(github, server, server.thread("Claim")) == ["Done"]
    assert pauses[:2] == [0, 5]
    assert len(pauses) == 3


def test_a_workflow_has_no_user_and_still_knows_its_comments(server, github):
    server.user = None
    for author in ("github-actions[bot]", "other[bot]", None):
        server.comment("Hello", author)
    assert github.user is None
    assert [github.is_ours(comment) for comment in github.conversation(NUMBER)] == [True, False, False]
