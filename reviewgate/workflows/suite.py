"""The tests that vouch for a fix."""

from reviewgate.api.project import Project
from reviewgate.services import testrunner


def find_suite(project: Project) -> testrunner.Suite | None:
    """REVIEW.md comes from where the config does, so that someone else's change cannot name its own test."""
    review_md = None
    if rev := project.options.config_from:
        file = project.find_file(["REVIEW.md"], rev, "--config-from")
        review_md = file[0].decode("utf-8-sig", "replace") if file else ""
    return testrunner.detect(project.root, project.config.test_command, review_md)
