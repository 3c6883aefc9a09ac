"""The presets that read a lab's own files."""

from importlib import import_module

from studies.design.presets import Preset


def __getattr__(name: str) -> Preset:
    paths = {"FOLDER": "studies.importing.preset", "VIDEO": "studies.domains.media.preset"}
    if name not in paths:
        raise AttributeError(name)
    module = import_module(paths[name])
    return Preset(module.SUMMARY, module.Parameters, module.build, True, getattr(module, "check", None))
