"""What the neural networks share, starting with the check that their optional packages are installed."""

from importlib.metadata import distributions

from models_engine.errors import InputError

PACKAGES = ("torch", "transformers", "safetensors")
NEURAL_MISSING = (
    "The neural models need torch and transformers. Install them with `make install`, or with "
    "`pip install '.[neural]'` in Onlooker's folder. The other models work without them."
)


def neural_installed() -> bool:
    """Return whether torch and the other packages are installed, without importing them.

    This is safe while pip is at work, because pip writes a package's record last.
    """
    return all(any(distributions(name=package)) for package in PACKAGES)


def require_neural() -> None:
    if not neural_installed():
        raise InputError(NEURAL_MISSING)
