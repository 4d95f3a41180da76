"""The GraphQL that we send. Whether a thread is resolved can be read in no other way."""

_COMMENTS = """
  pageInfo { hasNextPage endCursor }
  nodes {
    fullDatabaseId body url diffHunk authorAssociation viewerDidAuthor
    author { login } commit { oid } originalCommit { oid }
  }
"""

THREADS = f"""
query($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    pullRequest(number: $number) {{
      reviewDecision
      reviewThreads(first: 100, after: $after) {{
        pageInfo {{ hasNextPage endCursor }}
        nodes {{
          id isResolved isOutdated path line startLine originalLine originalStartLine diffSide startDiffSide
          comments(first: 100) {{ {_COMMENTS} }}
        }}
      }}
    }}
  }}
}}"""

THREAD_COMMENTS = f"""
query($id: ID!, $after: String) {{
  node(id: $id) {{
    ... on PullRequestReviewThread {{ comments(first: 100, after: $after) {{ {_COMMENTS} }} }}
  }}
}}"""

REPLY = """
mutation($thread: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) {
    comment { url }
  }
}"""

VIEWER = "query { viewer { login } }"

CURRENT_NAME = """
query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { nameWithOwner } }"""

EXTRAS = ("diffHunk", "authorAssociation", "viewerDidAuthor", "diffSide", "startDiffSide", "reviewDecision")
"""Fields that the job can do without, where a server fails on them."""
