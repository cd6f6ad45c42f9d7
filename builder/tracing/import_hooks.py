"""Hooks into the import system: which names are looked up, and callbacks for when a module has been imported."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

type PostImportHook = Callable[[ModuleType], object]

_post_import_hooks: dict[str, list[PostImportHook]] = {}


def register_post_import_hook(module_name: str, hook: PostImportHook) -> None:
    """Call `hook` with the module now if it is loaded, or else as soon as it is. So preloading makes no difference."""
    if module_name in sys.modules:
        hook(sys.modules[module_name])
    else:
        _post_import_hooks.setdefault(module_name, []).append(hook)


class ImportObserver:
    """The first finder on `sys.meta_path`. It sees every lookup, whether or not the module exists."""

    def __init__(self) -> None:
        self.looked_up_names: set[str] = set()
        """Top-level names, including those from before a job started."""
        self.on_lookup: Callable[[str, Sequence[str] | None], None] | None = None
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Report the lookup. Return a spec only for a module that has post-import hooks."""
        if path is None:
            self.looked_up_names.add(name)
        if self.on_lookup:
            self.on_lookup(name, path)
        if name not in _post_import_hooks:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _PostImportLoader(name, spec.origin)
        return spec


class _PostImportLoader(SourceFileLoader):
    """Runs a module's post-import hooks after the module itself."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for hook in _post_import_hooks.pop(self.name, []):
            hook(module)
