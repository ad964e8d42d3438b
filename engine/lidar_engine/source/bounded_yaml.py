"""Loads YAML whose aliases may make a few lines stand for gigabytes."""

from typing import Any

import yaml

# Characters, with each alias counted as what it stands for.
_LARGEST = 10_000_000


class TooLarge(yaml.YAMLError):
    problem = f"with its aliases spelled out, it is over the limit of {_LARGEST:,} characters"


def load_yaml(text: str, loader_class: type[Any] = yaml.SafeLoader) -> Any:
    """Its last document. Raises yaml.YAMLError, ValueError or RecursionError."""
    loader, document = loader_class(text), None
    try:
        while loader.check_node():
            node = loader.get_node()
            _size_of(node, {})
            document = loader.construct_document(node)
    finally:
        loader.dispose()
    return document


def _size_of(node: yaml.Node, known: dict[yaml.Node, int]) -> int:
    if node not in known:
        known[node] = _LARGEST + 1  # for an alias inside its own anchor
        if isinstance(node, yaml.ScalarNode):
            known[node] = len(node.value) + 10
        elif isinstance(node, yaml.MappingNode):
            known[node] = 10 + sum(_size_of(part, known) for pair in node.value for part in pair)
        else:
            known[node] = 10 + sum(_size_of(item, known) for item in node.value)
    if known[node] > _LARGEST:
        raise TooLarge(TooLarge.problem)
    return known[node]
