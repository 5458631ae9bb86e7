"""Keeps blocks of one size each from many kinds of Python frame, and prints where it was.

The interpreter's own view of each stack is the expected one: a JSON list of
[size, [[qualified name, file, line], ...]], innermost first.
"""

import asyncio
import ctypes
import json
import os
import sys
import threading

MALLOC = ctypes.CDLL(None).malloc  # called without the GIL
MALLOC.restype = ctypes.c_void_p
SEEN = []


def describe(frame):
    return [[frame.f_code.co_qualname, frame.f_code.co_filename, frame.f_lineno]] + (
        describe(frame.f_back) if frame.f_back else [])


def keep(size):
    SEEN.append([size, describe(sys._getframe()), MALLOC(size)][:2])


class Shelf:
    def __init__(self):
        keep(1000001)

    @property
    def größe(self):
        return keep(1000002)


def numbers():
    yield keep(1000003)
    yield keep(
        1000004,
    )


async def handle():
    await asyncio.sleep(0)
    keep(1000005)


def outer():
    def inner(depth):
        return inner(depth - 1) if depth else keep(1000006)
    inner(40)
    sorted([1], key=lambda _: keep(1000007))
    try:
        raise KeyError
    except KeyError:
        keep(1000008)


Shelf().größe
list(numbers())
asyncio.run(handle())
outer()
thread = threading.Thread(target=keep, args=(1000009,))
thread.start()
thread.join()
# Each code object is freed before the next is made, which then gets its address.
for index in range(30):
    space = {"keep": keep}
    exec(compile("\n" * index + f"def made{index}(): keep({2000000 + index})\nmade{index}()",
                 f"<made {index}>", "exec"), space)
    space.clear()
if not os.fork():
    SEEN.clear()
    keep(1000010)
    print(json.dumps(SEEN), flush=True)
    os._exit(0)
os.wait()
print(json.dumps(SEEN))
