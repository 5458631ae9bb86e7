"""seeds.py FOLDER CAPTURE...: writes inputs for fuzz_reader.c, made from real captures."""

import struct
import sys
import zlib
from pathlib import Path

HEADER_BYTES = {".hlt": 32, ".digest": 48}
IMAGE_RECORDS, PACKED_CAPTURE, EVENTS_RECORDS, DIGEST_FILE = range(4)
CHUNK_HEADER = struct.Struct("<IIIIQII")


def records_of(file: Path) -> bytes:
    trace, records, at = file.read_bytes(), b"", HEADER_BYTES[file.suffix]
    while at + CHUNK_HEADER.size <= len(trace):
        stored_bytes = CHUNK_HEADER.unpack_from(trace, at)[2]
        at += CHUNK_HEADER.size + stored_bytes
        records += zlib.decompress(trace[at - stored_bytes:at]) if stored_bytes else b""
    return records


def write_seed(file: Path, meaning: int, data: bytes) -> None:
    Path(sys.argv[1], f"{file.parent.name}-{file.name}-{meaning}").write_bytes(
        bytes([meaning]) + data)


for capture in map(Path, sys.argv[2:]):
    if capture.is_file():
        write_seed(capture, PACKED_CAPTURE, capture.read_bytes())
    for path in capture.glob("[0-9]*.digest"):
        write_seed(path, DIGEST_FILE, path.read_bytes())
    for pattern, kind in ("[0-9]*", IMAGE_RECORDS), ("events.*", EVENTS_RECORDS):
        for path in capture.glob(pattern):
            is_folded = path.suffix == ".hlt" and path.with_suffix(".digest").exists()
            if path.suffix in HEADER_BYTES and not is_folded:
                write_seed(path, kind, records_of(path))
