"""Earlier releases of barge, built from the git history."""

from pathlib import Path

from support.programs import CACHE, ROOT, run


def format_1_program() -> Path:
    """The last release of format 1."""
    source = CACHE / "format-1"
    source.mkdir(parents=True, exist_ok=True)
    program = source / "build/release/barge"
    # Two workers may get here at once.
    run("flock", source, "bash", "-c", 'test -x "$3" || '
        '(git -C "$1" archive f8a097e | tar -x -C "$2" && "$2/dev" build)', "-", ROOT, source,
        program)
    return program
