"""Puts threads to sleep in many kinds of frame. Each first prints its stack as the interpreter sees it."""
import asyncio
import contextlib
import json
import os
import sys
import threading
import time
import traceback


def told():
    """Returns a long time. It is called on the line that then sleeps."""
    stack = [[frame.name, frame.filename, frame.lineno] for frame in traceback.extract_stack()[:-1]]
    os.write(1, b"stack %s\n" % json.dumps([threading.current_thread().name, stack[::-1]]).encode())
    return 600


def plain():
    time.sleep(told())


def in_generator():
    def inner():
        yield 1
        yield time.sleep(told())

    def outer():
        yield from inner()
    for _ in outer():
        pass


def in_coroutine():
    async def inner():
        await asyncio.sleep(0)
        time.sleep(told())

    async def outer():
        await inner()
    asyncio.run(outer())


def in_destructor():
    class Doomed:
        def __del__(self):
            time.sleep(told())
    doomed = Doomed()
    del doomed


def in_specialized_constructor():
    class Late:
        def __init__(self, count):
            if count == 500:
                time.sleep(told())
    return [Late(count) for count in range(501)]


def through_compiled_code():
    sorted([1, 2], key=lambda _: sum(time.sleep(told()) for _ in "a"))


def in_exit_of_with():
    @contextlib.contextmanager
    def guard():
        try:
            yield
        finally:
            time.sleep(told())
    with guard():
        raise KeyError


def in_call_of_many_lines():
    return max(
        1,
        plain(
        ),
        2)


def deep(depth=20):
    return deep(depth - 1) if depth else plain()


def far_into_generated_code():
    source = "x = 1\n" * 700 + "\n" * 300 + "for _ in 'a':\n" + "    x += 1\n" * 200 + "plain()\n"
    exec(compile(source, "<generated>", "exec"), {"plain": plain})


def größe_π():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire(told())


for place in (plain, in_generator, in_coroutine, in_destructor, in_specialized_constructor, through_compiled_code,
              in_exit_of_with, in_call_of_many_lines, deep, far_into_generated_code, größe_π):
    threading.Thread(target=place, name=place.__name__, daemon=True).start()
if "spin" in sys.argv:
    told(); any(iter(int, 1))  # noqa: E702
time.sleep(told())
