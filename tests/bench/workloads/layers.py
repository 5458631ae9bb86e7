"""Allocates under 40 Python frames, as a web framework does. Run with PYTHONMALLOC=malloc."""


def handle(depth: int, request: int) -> int:
    if depth:
        return handle(depth - 1, request)
    return len({f"field {i}": [request * 1000 + i, str(i)] for i in range(50)})


print(sum(handle(40, request) for request in range(20000)))
