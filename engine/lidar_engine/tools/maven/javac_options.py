"""The options that Maven gave javac, from its log. There they have only spaces between them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

_OUTPUTS = ("-d", "-s", "-h")
_PATHS = ("-classpath", "--module-path", "-processorpath", "--processor-module-path")
# Plug-ins such as Error Prone only add findings, and need flags on the JVM.
_LEFT_OUT = ("-Xplugin", "-Xep", "-J", "-verbose")


@dataclass(frozen=True, slots=True)
class JavacOptions:
    # Each flag with its value, which may be empty.
    pairs: tuple[tuple[str, str], ...]
    # The absolute paths of the files to compile.
    sources: frozenset[str]

    @classmethod
    def read(cls, line: str) -> "JavacOptions":
        pairs, sources = [], set[str]()
        for part in re.split(r" (?=-)", line.strip()):
            flag, _, value = part.partition(" ")
            if flag == "-sourcepath":  # the files follow it
                value, *files = re.split(r" (?=/)", value)
                sources.update(files)
            pairs.append((flag, value))
        return cls(tuple(pairs), frozenset(sources))

    @property
    def generated(self) -> str:
        """Where annotation processors write."""
        return dict(self.pairs).get("-s", os.devnull)

    @property
    def source_roots(self) -> list[str]:
        return [root for root in self._entries("-sourcepath") if root != self.generated]

    @property
    def libraries(self) -> list[str]:
        return [entry for flag in _PATHS for entry in self._entries(flag)]

    def writing_in(self, folder: str) -> Iterator[str]:
        """The same compilation, with nothing read from or written to its own output."""
        classes = dict(self.pairs).get("-d")
        for flag, value in self.pairs:
            if flag in _OUTPUTS:
                yield from (flag, folder)
            elif flag == "-classpath":
                yield from (
                    flag,
                    os.pathsep.join([folder, *(e for e in self._entries(flag) if e != classes)]),
                )
            elif flag == "-sourcepath":
                yield from (flag, os.pathsep.join(self.source_roots))
            elif not flag.startswith(_LEFT_OUT):
                yield from filter(None, [f"{flag} {value}".strip()] if "=" in flag else [flag, value])

    def _entries(self, flag: str) -> list[str]:
        return [entry for entry in dict(self.pairs).get(flag, "").split(os.pathsep) if entry]
