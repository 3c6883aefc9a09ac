"""How closely models' answers match people's: measures, intervals, tests and the report."""

import lazy_loader

# The names are in __init__.pyi. Each is imported when it is first used, with the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
