"""Ways to damage JSON, text and bytes. Each draws all its choices from `random`."""

import json
import math
import re
import struct

NUMBERS = (0, 0, 1, -1, 2, 3, 0.5, 90, 180, -360, 1e-7, 1e-12, 1e-40, 5e-324, 1e6, -1e9, 1e12)
ABSURD_NUMBERS = (2**31, 2**64, 1e308, 10**400, math.nan, math.inf, -math.inf)
TEXTS = ("", " ", "@0", "@999", "@²", "role:", "/", "..", "a/b/c", "[/bold]", "\x1b[2J", "\0", "腕")
TEXTS += ("\ud800", "x" * 300, "hips", "leftfoot", "hero/head", "data:,", "{0}%s", "**")
OTHERS = (None, True, False, [], {}, [[]], [None], [0, 0, 0], {"keys": []})
_SNIPPETS = (b'"', b"\\", b"{", b"]", b",", b"/*", b"//", b"\0", b"\xff", b"-", b"e99", b"\n", b"=")
_FLOATS = (0.0, -1.0, 1e-45, 1e-20, 1e6, 1e11, 3e38, math.nan, math.inf)
_WORD = re.compile(r'(?P<text>"[^"\n]*")|(?P<number>(?<![\w.])-?\d[\d.e-]*)|(?P<name>\w+)')


def damaged_text(data, random, write=json.dumps):
    """The file of `data`, with a fault in its values or in its bytes."""
    if random.random() < 0.8:
        return write(mutated_json(data, random)).encode()
    encoding = random.choice(("utf-8", "utf-8", "utf-8-sig", "utf-16"))
    return mutated_bytes(write(data).encode(encoding), random)


def mutated_words(text, random):
    """Lines are dropped or copied, and words swapped for their like, so that most still parses."""
    for _ in range(random.choice((1, 1, 2, 3))):
        if random.random() < 0.2:
            lines = text.splitlines(keepends=True)
            at = random.randrange(len(lines))
            lines[at : at + 1] = random.choice(([], [lines[at], random.choice(lines)]))
            text = "".join(lines)
            continue
        words = list(_WORD.finditer(text))
        word = random.choice(words)
        alike = [it[0] for it in words if it.lastgroup == word.lastgroup]
        odd = {"text": [*map(json.dumps, TEXTS)], "number": [*NUMBERS * 3, *ABSURD_NUMBERS]}
        pool = random.choice((alike, odd.get(word.lastgroup, ["true", "false", "null"])))
        text = f"{text[: word.start()]}{random.choice(pool)}{text[word.end() :]}"
    return text


def mutated_json(data, random):
    """A copy of `data` with one to three faults. Most keep the type, to get past validation."""
    data = json.loads(json.dumps(data))
    for _ in range(random.choice((1, 1, 2, 3))):
        if places := _places(data):
            owner, key = random.choice(places)
            _damage(owner, key, places, random)
    return data


def mutated_bytes(data, random):
    data = bytearray(data)
    for _ in range(random.choice((1, 1, 2, 4))):
        # Headers are a small part of a file, and deserve more than their share.
        at = random.randrange(min(len(data), 24 if random.random() < 0.1 else len(data)) + 1)
        end = at + random.randint(1, 8)
        match random.randrange(6):
            case 0:
                del data[at:]
            case 1:
                del data[at:end]
            case 2:
                data[at:at] = random.choice(_SNIPPETS)
            case 3:
                data[at:end] = random.randbytes(end - at)
            case _:
                data[at : at + 1] = bytes([random.choice(b"0123456789-.e\xe9")])
    return bytes(data)


def mutated_floats(data, random):
    """A binary buffer with runs of its numbers overwritten."""
    data = bytearray(data)
    for _ in range(random.choice((1, 2, 4))):
        at, count = 4 * random.randrange(len(data) // 4), random.choice((1, 1, 3, 4, 12))
        data[at : at + 4 * count] = struct.pack("<f", random.choice(_FLOATS)) * count
    return data


def _places(data):
    """Every (container, key) in `data`."""
    places, open_values = [], [data]
    for value in open_values:
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            places.append((value, key))
            if isinstance(value[key], dict | list):
                open_values.append(value[key])
    return places


def _damage(owner, key, places, random):
    roll = random.random()
    if roll < 0.1:
        del owner[key]
    elif roll < 0.15 and isinstance(owner, list):
        owner.insert(key, _copy(owner[key]))
    elif roll < 0.15:
        other = random.choice(places)[1]
        owner[other if isinstance(other, str) else random.choice(TEXTS)] = owner.pop(key)
    elif roll < 0.25:
        owner[key] = _copy(random.choice(random.choice((OTHERS, NUMBERS, ABSURD_NUMBERS, TEXTS))))
    else:
        owner[key] = _same_type(owner[key], places, random)


def _same_type(value, places, random):
    if isinstance(value, bool):
        return not value
    if random.random() < 0.6:
        if isinstance(value, str):
            return random.choice(TEXTS)
        if isinstance(value, int | float):
            return random.choice(NUMBERS)
        if isinstance(value, list) and all(type(item) in (int, float) for item in value):
            return [random.choice(NUMBERS)] * len(value)
    alike = [owner[key] for owner, key in places if type(owner[key]) is type(value)]
    return _copy(random.choice(alike))


def _copy(value):
    return json.loads(json.dumps(value))
