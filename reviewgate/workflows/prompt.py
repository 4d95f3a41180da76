"""Word the request that makes any AI reviewer write a review which reviewgate reads exactly."""

from importlib.resources import files

from reviewgate.project.project import Project


def reviewer_prompt(project: Project) -> str:
    text = files("reviewgate.workflows").joinpath("prompts", "reviewer.md").read_text("utf-8")
    return text.replace("@BASE@", project.config.base or "the default branch")
