"""Lambda bundles, built without Docker: pinned arm64 wheels, the project's code, and bytecode for both."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from termgate.errors import TermgateError

ROOT = Path(__file__).resolve().parent.parent
PYTHON = "3.14"
PLATFORM = "aarch64-manylinux_2_28"
MAX_BYTES = 250 * 2**20
"""Lambda's limit."""

_BASE_LIBRARIES = (
    "aws-lambda-powertools",
    "langcodes",
    "language-data",
    "msgspec",
    "opencc",
    "pynamodb",
    "pystemmer",
    "regex",
)
_WORKER_LIBRARIES = (*_BASE_LIBRARIES, "anthropic", "boto3", "numpy", "openai", "simplemma")
_CRAWLER_LIBRARIES = (
    "icu4py",
    "lemminflect",
    "markdown-it-py",
    "protego",
    "pyspellchecker",
    "stopwordsiso",
    "trafilatura",
)
_FILE_FORMAT_LIBRARIES = ("chardet", "fluent.syntax", "lxml", "python-calamine", "pyyaml", "simplemma", "xlsxwriter")
_REVIEW_LIBRARIES = (*_BASE_LIBRARIES, *_FILE_FORMAT_LIBRARIES, "apig-wsgi", "filelock", "flask", "flask-wtf", "numpy")
LIBRARIES = {
    "api": (*_BASE_LIBRARIES, "icu4py", "stopwordsiso"),
    "review": _REVIEW_LIBRARIES,
    "workers": _WORKER_LIBRARIES,
    "discovery": (*_WORKER_LIBRARIES, *_CRAWLER_LIBRARIES),
}

_SERVICES = {"bedrock-runtime", "dynamodb", "lambda", "s3", "secretsmanager", "stepfunctions", "translate"}
"""The service models to keep; botocore ships hundreds of others."""
_UNUSED_FILE_PATTERNS = (
    "**/*.pyi",
    "**/*.[ch]",
    "**/*.hpp",
    "**/*.a",
    "**/*.px[di]",
    "**/*.pyx",
    "*.dist-info/RECORD",
    "lemminflect/resources/[!l]*",
    "lxml/objectify.*",
    "spellchecker/resources/[!defip]*",
    "spellchecker/resources/eu.*",
    "spellchecker/resources/fa.*",
)
_BYTECODE_ONLY = ("anthropic", "aws_lambda_powertools", "botocore", "dateparser", "language_data", "numpy", "openai",
                  "pydantic")  # fmt: skip
"""These ship as bytecode alone, or the discovery bundle would be near Lambda's limit."""
_WITHOUT_DOCSTRINGS = ("anthropic", "aws_lambda_powertools", "openai")
_LOCAL_ONLY = shutil.ignore_patterns("__pycache__", "cli", "example", "learning", "mcp", "translation")


class BundleSpec(NamedTuple):
    name: str
    files: Mapping[str, bytes] = {}
    """Additional files to write to the bundle root."""


BundleBuilder = Callable[[BundleSpec], Path]


def build_bundle(bundle: BundleSpec, directory: Path = ROOT / "build", platform: str = PLATFORM) -> Path:
    target = directory / bundle.name
    shutil.rmtree(target, ignore_errors=True)
    copy_code(bundle, target)
    _compile_bytecode(target)
    shutil.copytree(
        _install_libraries(bundle.name, directory, platform), target, copy_function=os.link, dirs_exist_ok=True
    )
    if platform == PLATFORM and (total := get_directory_size(target)) > MAX_BYTES:
        raise TermgateError(f"The {bundle.name} bundle has {total:,} bytes, and Lambda takes {MAX_BYTES:,}.")
    return target


def copy_code(bundle: BundleSpec, target: Path) -> Path:
    for package in (ROOT / "shared" / "termgate", ROOT / "functions"):
        shutil.copytree(package, target / package.name, ignore=_LOCAL_ONLY)
    for name, data in bundle.files.items():
        (target / name).write_bytes(data)
    return target


def get_directory_size(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def _install_libraries(name: str, directory: Path, platform: str) -> Path:
    """Install the bundle's libraries, cached until constraints.txt or this module changes."""
    constraints_path = ROOT / "constraints.txt"
    build_hash = hashlib.sha256(constraints_path.read_bytes() + Path(__file__).read_bytes()).hexdigest()[:12]
    target = directory / "libraries" / platform / name / build_hash
    if target.exists():
        return target
    print(f"Building the libraries of the {name} bundle", file=sys.stderr)
    shutil.rmtree(target.parent, ignore_errors=True)
    staging_directory = target.with_name("partial")
    wheel_options = ("--python-platform", platform, "--python-version", PYTHON, "--only-binary", ":all:")
    _run_uv(
        "pip",
        "install",
        "--python",
        sys.executable,
        "--target",
        staging_directory,
        *wheel_options,
        "-c",
        constraints_path,
        *LIBRARIES[name],
    )
    _prune_unused_files(staging_directory)
    if packages := [path for name in _WITHOUT_DOCSTRINGS if (path := staging_directory / name).exists()]:
        _compile_bytecode(staging_directory, "-o", "2", packages=packages)
    _compile_bytecode(staging_directory, "-x", f"/partial/({'|'.join(_WITHOUT_DOCSTRINGS)})/")
    for package in _BYTECODE_ONLY:
        for source in list((staging_directory / package).rglob("*.py")):
            [bytecode] = (source.parent / "__pycache__").glob(f"{source.stem}.*.pyc")
            bytecode.rename(source.with_suffix(".pyc"))
            source.unlink()
    return staging_directory.rename(target)


def _prune_unused_files(directory: Path) -> None:
    services = [path for path in (directory / "botocore" / "data").iterdir() if path.is_dir()]
    # A language's name is looked up in any language (und) or in English, never in a given other one.
    names = [path for path in directory.glob("language_data/data/trie/*") if path.name not in ("und", "en")]
    unused_services = [path for path in services if path.name not in _SERVICES]
    for unused in (
        directory / "bin",
        *directory.glob("*/**/tests"),
        *(directory / "numpy" / name for name in ("f2py", "fft", "random")),  # numpy imports these on first use.
        *names,
        *unused_services,
    ):
        shutil.rmtree(unused, ignore_errors=True)
    for pattern in _UNUSED_FILE_PATTERNS:
        for unused in list(directory.glob(pattern)):
            unused.unlink()


def _compile_bytecode(directory: Path, *extra_options: str, packages: Sequence[Path] = ()) -> None:
    """Lambda's disk is read-only, so code without bytecode is compiled again at every cold start."""
    # Zipping resets the timestamps that bytecode is otherwise checked against.
    options = ("-q", "-j", "0", "--invalidation-mode", "unchecked-hash", "-s", directory, "-p", "/var/task")
    _run_uv(
        "run",
        "--no-project",
        "--python",
        PYTHON,
        "python",
        "-m",
        "compileall",
        *options,
        *extra_options,
        *(packages or [directory]),
    )


def _run_uv(*arguments: str | Path) -> None:
    command = [sys.executable, "-m", "uv", "--quiet", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise TermgateError(f"Cannot build a Lambda bundle for Python {PYTHON}: {result.stderr or result.stdout}")
