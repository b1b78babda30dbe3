"""Runs Git in a test's temporary directory, isolated from the user's configuration."""

import os
import subprocess


def run_git(directory, *arguments, check=True):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *map(str, arguments)]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, check=check)


def commit_all(directory, message="Update"):
    """Commit every file in `directory`, creating the repository if necessary, and return the commit id."""
    if not (directory / ".git").exists():
        run_git(directory, "init", "-b", "main")
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "--allow-empty", "-m", message)
    return run_git(directory, "rev-parse", "HEAD").stdout.strip()
