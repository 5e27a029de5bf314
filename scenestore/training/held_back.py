"""Which examples are kept from training, so that a network can be measured on them."""

import zlib

ONE_IN = 5


def is_held_back(topic: str) -> bool:
    """Examples of one topic, such as a photo or a fact, are held back together, and the same ones in every run."""
    return zlib.crc32(topic.encode()) % ONE_IN == 0
