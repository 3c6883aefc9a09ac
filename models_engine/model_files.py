"""A model that is a class in a Python file, named as FILE.py:CLASS. Only a command line or a program may name one."""

import hashlib
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

from models_engine.errors import InputError
from models_engine.questions import Observer


class ModelFile(NamedTuple):
    path: str
    name: str
    """The name of the class."""

    @classmethod
    def named(cls, typed: str) -> Self | None:
        """Return the model that FILE.py:CLASS names, or None if the text names no file."""
        if typed.endswith(".py"):
            raise InputError(f"Say which class of {typed} is the model, as in {typed}:MyModel.")
        path, _, name = typed.rpartition(":")
        return cls(str(Path(path).expanduser().resolve()), name) if path.endswith(".py") else None

    def version(self) -> str:
        """Return a hash of the file as it is now."""
        return hashlib.sha256(self._read()).hexdigest()[:8]

    def load(self) -> type[Observer]:
        """Return the class. The file is run once, and again whenever it has changed."""
        source = self._read()
        module_name = "onlooker_model_" + hashlib.sha256(self.path.encode() + source).hexdigest()[:16]
        if module_name not in sys.modules:
            self._run(source, module_name)
        found = getattr(sys.modules[module_name], self.name, None)
        if not (isinstance(found, type) and issubclass(found, Observer)):
            raise InputError(f"{self.path} has no subclass of Observer that is named {self.name!r}.")
        return found

    def _read(self) -> bytes:
        try:
            return Path(self.path).read_bytes()
        except OSError as error:
            raise InputError(f"The model's file {self.path} cannot be read: {error.strerror}.") from error

    def _run(self, source: bytes, module_name: str) -> None:
        # The file may import its neighbours, as a script may.
        if str(Path(self.path).parent) not in sys.path:
            sys.path.append(str(Path(self.path).parent))
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = self.path
        try:
            # An import could take stale bytecode after a quick edit. What the file prints must not mix with results.
            with redirect_stdout(sys.stderr):
                exec(compile(source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:  # A lab's own code can raise anything.
            del sys.modules[module_name]
            raise InputError(f"{self.path} cannot be loaded. {type(error).__name__}: {error}") from error
