"""GitLab, behind the same seam as GitHub."""
