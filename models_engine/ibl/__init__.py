"""Instance-based learning: activation, retrieval and blending (Gonzalez, Lerch & Lebiere 2003)."""

import lazy_loader

# The names are in __init__.pyi. Each is imported when it is first used, with the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
