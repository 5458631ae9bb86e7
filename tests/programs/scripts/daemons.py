"""Exits while daemon threads allocate, with the GIL and without it."""

import ctypes
import threading
import time
import zlib

LIBC = ctypes.CDLL(None)


def compress():
    while True:
        zlib.compress(b"x" * 100000)


def compile_code():
    while True:
        eval(f"lambda: bytearray({time.time_ns() % 9999})")()


def format_times():
    while True:
        LIBC.getpwnam(b"root")


for target in (compress, compress, compile_code, format_times):
    threading.Thread(target=target, daemon=True).start()
time.sleep(0.03)
