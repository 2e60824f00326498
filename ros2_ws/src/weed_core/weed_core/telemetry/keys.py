"""A robot's key, and the text file that carries it from the station to the robot."""

import secrets
from pathlib import Path

from weed_core.config.yaml_files import read_yaml

KEY_BYTES = 32


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


def key_text(key: bytes) -> str:
    return f"{key.hex()}\n"


def read_key(path: Path) -> bytes:
    return read_yaml(path, "key file", _parse)


def _parse(text: object) -> bytes:
    try:
        key = bytes.fromhex(text) if isinstance(text, str) else b""
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise ValueError(
            f"it must hold the {2 * KEY_BYTES} hexadecimal digits from weedscout station add-robot"
        )
    return key
