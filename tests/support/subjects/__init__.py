"""What the differential test runs on. Each module here has `SUBJECTS`: name -> `Subject`."""

import pkgutil
from importlib import import_module


def all_subjects():
    modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return {name: subject for module in modules for name, subject in module.SUBJECTS.items()}


def read_files(path):
    """A text file that holds a whole project, each file under a line `#### PATH`: path -> text."""
    return split_files(path.read_text())


def split_files(text):
    parts = text.split("#### ")[1:]
    return dict(part.split("\n", 1) for part in parts)
