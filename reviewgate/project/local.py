"""Leave out of the config what only CI can satisfy."""

from msgspec.structs import replace

from reviewgate.model.errors import ReviewgateError
from reviewgate.project.project import Project


def with_local_config(project: Project) -> Project:
    """Set the project up for a local run: no required sources, and no base or baseline that this clone lacks.

    Dropping a base or baseline is safe, because more findings then count.
    """
    config, warnings = replace(project.config, require=()), []
    if config.base:
        try:
            project.snapshot.changes_since(config.base)
        except ReviewgateError:
            warnings.append(f"This clone cannot compare with {config.base}, so every finding counts.")
            config = replace(config, base=None)
    if config.baseline and not project.has_file(config.baseline.replace("\\", "/")):
        warnings.append(f"The baseline {config.baseline} is not here, so every finding counts.")
        config = replace(config, baseline=None)
    return project.derive(config=config, warnings=warnings)
