"""Seeded damage to sound files, for the tests that fuzz a reader. FUZZ=100 runs a hundred times as many."""

import copy
import os
import random

SCALE = int(os.environ.get("FUZZ", "1"))
_TOKENS = [b"\0", b"\xff", b'"', b"\n", b"\r", b",", b"-", b"/", b"*", b"{", b"::", b"1e999", b"9" * 12]
_VALUES = [None, True, -1, 0, 0.5, 2**70, float("nan"), "", "x", [], [None], [1, 2, 9], {}, {"x": 1}]


def dice(count):
    """A generator for each of `count` trials."""
    return map(random.Random, range(count * SCALE))


def mutated(data, die, tokens=()):
    data = bytearray(data)
    for _ in range(die.choice([1, 1, 2, 4])):
        start = die.randrange(len(data) + 1)
        end = start + die.choice([0, 1, 1, 4, 30])
        token, noise = die.choice([*_TOKENS, *tokens]), die.randbytes(end - start)
        data[start:end] = die.choice([token, token, noise, noise, b"", 2 * data[start:end]])
    return bytes(data[: die.randrange(len(data) + 1)] if die.random() < 0.1 else data)


def edited(document, die):
    """A JSON document with one value, at any depth, taken out or replaced."""
    parent = document = copy.deepcopy(document)
    while True:
        name = die.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[name], dict | list) and parent[name] and die.random() < 0.7):
            break
        parent = parent[name]
    if die.random() < 0.25:
        del parent[name]
    else:
        parent[name] = die.choice(_VALUES)
    return document
