"""seeds.py FOLDER CAPTURE...: writes inputs for fuzz_reader.c, made from real captures."""

import struct
import sys
import zlib
from pathlib import Path

FILE_HEADER_BYTES = 32
CHUNK_HEADER = struct.Struct("<IIIIQII")


def records_of(trace: bytes) -> bytes:
    records, at = b"", FILE_HEADER_BYTES
    while at + CHUNK_HEADER.size <= len(trace):
        stored_bytes = CHUNK_HEADER.unpack_from(trace, at)[2]
        at += CHUNK_HEADER.size + stored_bytes
        records += zlib.decompress(trace[at - stored_bytes:at]) if stored_bytes else b""
    return records


for capture in map(Path, sys.argv[2:]):
    if capture.is_file():
        Path(sys.argv[1], capture.name).write_bytes(b"\1" + capture.read_bytes())
    for trace in capture.glob("[0-9]*.hlt"):
        Path(sys.argv[1], trace.name).write_bytes(b"\0" + records_of(trace.read_bytes()))
