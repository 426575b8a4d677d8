"""A message is a line of JSON, then the bytes of any binary values in it. One that is cut short is never used."""

import json
from typing import IO, Any

from soilprobe_edge.errors import SoilprobeError

VERSION = 1
GREETING = b"soilprobe answers\n"
"""What comes before it is the chatter of a login script."""

Message = dict[str, Any]

_BINARY = "$bytes"
_LONGEST_LINE = 64 * 2**20
_MOST_BINARY_BYTES = 256 * 2**20
"""Room for the largest bundle."""


class CutShortError(SoilprobeError):
    def __init__(self) -> None:
        super().__init__("the transfer was cut short or garbled: try again")


def send(stream: IO[bytes], message: Message) -> None:
    binaries: list[bytes] = []

    def set_apart(value: bytes) -> Message:
        binaries.append(value)
        return {_BINARY: len(value)}

    stream.write(json.dumps(message, default=set_apart).encode() + b"\n")
    stream.writelines(binaries)
    stream.flush()


def receive(stream: IO[bytes]) -> Message:
    room = _MOST_BINARY_BYTES

    def put_back(fields: Message) -> Message | bytes:
        nonlocal room
        if (size := fields.get(_BINARY)) is None:
            return fields
        if not 0 <= size <= room or len(value := stream.read(size)) != size:
            raise CutShortError
        room -= size
        return value

    try:
        message: Message = json.loads(stream.readline(_LONGEST_LINE), object_hook=put_back)
    except ValueError:
        raise CutShortError from None
    return message
