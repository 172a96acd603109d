"""Tells a TFLite file by its first bytes, without loading the importer."""


def recognizes(start: bytes) -> bool:
    return start[4:8] == b"TFL3"
