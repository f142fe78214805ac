"""Blocks threads in many kinds of frame. Each first prints its stack as the interpreter sees it."""
import asyncio
import contextlib
import ctypes
import json
import os
import threading
import time
import traceback


def told():
    """Returns a long time. It is called on the line that then blocks."""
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


class Operators:
    """Each method reaches the next by another kind of instruction."""

    def __setitem__(self, key, value):
        self.attribute = 1

    def __setattr__(self, name, value):
        return self.missing

    def __getattr__(self, name):
        return self + 1

    def __add__(self, other):
        return self[0]

    def __getitem__(self, key):
        for _ in self:
            pass

    def __iter__(self):
        with self:
            yield

    def __enter__(self):
        pass

    def __exit__(self, *error):
        self(*error, key=1)

    def __call__(self, *arguments, **keywords):
        if self:
            pass

    def __bool__(self):
        spin()


def spinning():
    Operators()[0] = 1


def spin():
    libc, lock = ctypes.CDLL(None), ctypes.c_int()
    libc.pthread_spin_init(ctypes.byref(lock), 0)
    libc.pthread_spin_lock(ctypes.byref(lock))
    libc.pthread_spin_lock(told() and ctypes.byref(lock))


ctypes.CDLL("libmpich.so.12")  # without which mpiwhy does not take its core for a rank's
threading.stack_size(1 << 19)  # keeps a core small
for place in (plain, in_generator, in_coroutine, in_destructor, in_specialized_constructor, through_compiled_code,
              in_exit_of_with, in_call_of_many_lines, deep, far_into_generated_code, größe_π, spinning):
    threading.Thread(target=place, name=place.__name__, daemon=True).start()
time.sleep(told())
