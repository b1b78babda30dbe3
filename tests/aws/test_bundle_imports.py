"""Every import that a handler can reach is in the handler's bundle."""

from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from infra import bundle
from termgate.api.routes import ROUTES
from tests.aws.import_reachability import ImportGraph

GRAPH = ImportGraph([bundle.ROOT / "shared" / "termgate", bundle.ROOT / "functions"])
BUNDLE_BY_MODULE = {"functions.api": "api", "functions.review": "review", "functions.discover": "discovery"}
DYNAMIC_IMPORTS = {"api": [f"termgate.api.{route.module}" for route in ROUTES]}
LOCAL_MODEL_LIBRARIES = {"sentence_transformers", "transformers"}
"""`infra/app.py` refuses to deploy a local model."""


def list_bundled_modules(requirements):
    """Return the top-level modules of `requirements` and of their transitive dependencies."""
    distributions, pending = set(), list(requirements)
    while pending:
        if (name := canonicalize_name(pending.pop())) not in distributions:
            distributions.add(name)
            dependencies = map(Requirement, metadata.requires(name) or [])
            pending += [each.name for each in dependencies if not each.marker or each.marker.evaluate({"extra": ""})]
    owners = metadata.packages_distributions()
    return {module for module, names in owners.items() if distributions & set(map(canonicalize_name, names))}


@pytest.mark.parametrize("bundle_name", bundle.LIBRARIES)
def test_bundle_contains_every_reachable_import(bundle_name, tmp_path):
    function_modules = [module for module in GRAPH.paths if module.startswith("functions.")]
    entry_modules = [module for module in function_modules if BUNDLE_BY_MODULE.get(module, "workers") == bundle_name]
    reachable = GRAPH.find_reachable_imports([*entry_modules, *DYNAMIC_IMPORTS.get(bundle_name, [])])
    code_directory = bundle.copy_code(bundle.BundleSpec(bundle_name), tmp_path)
    available = list_bundled_modules(bundle.LIBRARIES[bundle_name]) | LOCAL_MODEL_LIBRARIES
    available |= set(ImportGraph([code_directory / "termgate", code_directory / "functions"]).paths)
    assert "msgspec" in reachable
    assert {module: " > ".join(chain) for module, chain in reachable.items() if module not in available} == {}


def test_dynamic_imports_are_all_declared():
    modules = {module for module, path in GRAPH.paths.items() if b"import_module(" in path.read_bytes()}
    assert modules == {"termgate.api.routes", "termgate.cli"}


def test_function_level_import_is_reachable_only_through_reference(tmp_path):
    (package := tmp_path / "app").mkdir()
    (package / "handler.py").write_text("from app import codecs\ndef handle():\n    return codecs.Decoder()")
    (package / "codecs.py").write_text(
        "class Decoder:\n    def decode(self):\n        return load()\n"
        "def load():\n    import used_library\n"
        "def dump():\n    import unused_library\n"
    )
    reachable = ImportGraph([package]).find_reachable_imports(["app.handler"])
    assert ("used_library" in reachable, "unused_library" in reachable) == (True, False)
