"""Find the user's folder for what tools and agents answered before."""

from pathlib import Path


def cache_folder(name: str, checkout: Path) -> Path | None:
    """Return None if there is no home folder, or if a change could bring answers of its own in it."""
    from platformdirs import user_cache_path

    try:
        folder = user_cache_path("reviewgate", appauthor=False).expanduser().resolve() / name
    except RuntimeError:
        return None
    return None if folder.is_relative_to(checkout) else folder
