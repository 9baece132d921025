"""Stores the equal parts of like objects once.

A fleet's nodes and pods differ in a few names and times. Sharing the rest with a neighbour saves
most of their memory, and needs no table that would grow.
"""

from itertools import compress
from operator import ne
from sys import intern
from typing import Any


def shared(value: Any, like: Any) -> Any:
    """`value`, with the parts of `like` that are equal. Nobody may change either afterwards."""
    if type(value) is not type(like):
        return value
    if value == like:
        return like
    if type(value) is dict:
        if list(value) != list(like):
            # Half the memory of a node's labels is in their keys.
            return {intern(key): shared(child, like.get(key)) for key, child in value.items()}
        alike = like.copy()
        for key in compress(value, map(ne, value.values(), like.values())):
            alike[key] = shared(value[key], like[key])
        return alike
    if type(value) is list:
        return [*map(shared, value, like), *value[len(like) :]]
    return value
