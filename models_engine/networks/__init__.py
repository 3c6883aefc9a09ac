"""The door to the networks, which need the optional extra."""

from importlib.metadata import distributions

from models_engine.errors import InputError

PACKAGES = ("torch", "transformers", "safetensors")
NEURAL_MISSING = (
    "The neural models need torch and transformers. Install them with `make install`, or with "
    "`pip install '.[neural]'` in Onlooker's folder. The other models work without them."
)


def neural_installed() -> bool:
    """Imports nothing, so a web process may ask. Pip may be at work meanwhile, and writes a package's record last."""
    return all(any(distributions(name=package)) for package in PACKAGES)


def require_neural() -> None:
    if not neural_installed():
        raise InputError(NEURAL_MISSING)
