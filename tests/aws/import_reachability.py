"""Static analysis of the libraries that a Lambda handler can import, including imports inside functions.

The unit is a module-level name: a function, a class with all its methods, or a variable. Importing a module runs its
module-level statements. A unit is reachable if reachable code refers to it.
"""

import ast
import sys
from collections import deque
from functools import cache

MODULE_BODY = "<module>"


def iter_runtime_nodes(node):
    """Yield `node` and its descendants, except annotations and blocks under `if TYPE_CHECKING`."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    yield node
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from iter_runtime_nodes(child)


def get_import_bindings(nodes):
    """Map each name that an import in `nodes` binds to its dotted target."""
    bindings = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            bindings |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            bindings |= {alias.asname or alias.name: alias.name for alias in node.names}
    return bindings


def get_unit_name(statement):
    """Return the name that `statement` defines, or MODULE_BODY if it can run project code at import time."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        # A decorator such as `@blueprint.get(...)` registers its function.
        is_registered = any("." in ast.unparse(decorator).partition("(")[0] for decorator in statement.decorator_list)
        return MODULE_BODY if is_registered else statement.name
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if isinstance(target, ast.Name) and not any(isinstance(node, ast.Call) for node in ast.walk(statement)):
            return target.id
    return MODULE_BODY


@cache
def parse_units(path):
    units = {MODULE_BODY: []}
    for statement in ast.parse(path.read_bytes()).body:
        is_runtime_block = isinstance(statement, ast.If) and ast.unparse(statement.test) == "not TYPE_CHECKING"
        for definition in statement.body if is_runtime_block else [statement]:
            units.setdefault(get_unit_name(definition), []).extend(iter_runtime_nodes(definition))
    return units


class ImportGraph:
    def __init__(self, package_directories):
        self.paths = {
            ".".join(path.relative_to(directory.parent).with_suffix("").parts).removesuffix(".__init__"): path
            for directory in package_directories
            for path in directory.rglob("*.py")
        }

    def find_reachable_imports(self, entry_modules):
        """Map each reachable module, of the project or a library, to the chain of names that reaches it."""
        chains, visited = {}, set()
        queue = deque((module, ()) for module in entry_modules)
        while queue:
            name, chain = queue.popleft()
            if name in visited or name.partition(".")[0] in sys.stdlib_module_names:
                continue
            visited.add(name)
            module, attributes = self.split_module(name)
            chains.setdefault(module, chain)
            if module in self.paths:
                queue.extend((reference, (*chain, name)) for reference in self.iter_references(module, attributes))
        return chains

    def split_module(self, name):
        parts = name.split(".")
        length = next((count for count in range(len(parts), 0, -1) if ".".join(parts[:count]) in self.paths), 1)
        return ".".join(parts[:length]), parts[length:]

    def iter_references(self, module, attributes):
        """Yield the dotted names that the unit `attributes[0]` refers to. With no attributes, yield every unit."""
        units = parse_units(self.paths[module])
        if not attributes:
            yield from (f"{module}.{unit_name}" for unit_name in units)
            return
        yield f"{module}.{MODULE_BODY}"
        if package := module.rpartition(".")[0]:
            yield f"{package}.{MODULE_BODY}"
        module_bindings = get_import_bindings(units[MODULE_BODY])
        if attributes[0] in module_bindings:
            yield ".".join([module_bindings[attributes[0]], *attributes[1:]])
            return
        nodes = units.get(attributes[0], units.get("__getattr__", []))
        local_bindings = get_import_bindings(nodes)
        bindings = module_bindings | local_bindings
        if attributes[0] not in units:  # A module's `__getattr__` returns what it imports.
            yield from local_bindings.values()
        yield from (f"{self.split_module(target)[0]}.{MODULE_BODY}" for target in local_bindings.values())
        accessed_attributes = {node.value: f".{node.attr}" for node in nodes if isinstance(node, ast.Attribute)}
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                if node.id in bindings:
                    yield bindings[node.id] + accessed_attributes.get(node, "")
                elif node.id in units:
                    yield f"{module}.{node.id}"
