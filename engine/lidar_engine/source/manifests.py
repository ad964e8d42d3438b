"""The names of the files that say which packages a project installs, and of where they go."""

# Each lock file -> its package manager. Where a package has several, the first decides.
NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
VIRTUAL_ENVIRONMENTS = (".venv", "venv")
