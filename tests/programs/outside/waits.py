"""Rank i waits outside MPI in the function that argument i + 1 names."""

import asyncio
import concurrent.futures
import multiprocessing
import queue
import subprocess
import sys
import threading
import time

from mpi4py import MPI

cache_lock = threading.Lock()


def barrier():
    pass


def debugger():
    breakpoint()
    return None


def run():
    subprocess.run(["sleep", "1000", "31415926"], capture_output=True)


def unread_output():
    subprocess.Popen(["yes"], stdout=subprocess.PIPE).wait()


def unclosed_input():
    subprocess.Popen(["cat"], stdin=subprocess.PIPE).wait()


def lock_twice():
    with cache_lock:
        with cache_lock:
            pass


def empty_queue():
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(time.sleep, [0.01] * 3))
        queue.Queue().get()


def slow_task():
    def task():
        time.sleep(1000)  # the task
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        pool.submit(task).result()


def forked():
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=theirs.recv).start()
    ours.recv()


def full_queue():
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=results.put, args=[bytes(1000000)])
    child.start()
    child.join()


def server():
    async def serve():
        await (await asyncio.start_server(print, "127.0.0.1", 0)).serve_forever()
    asyncio.run(serve())


globals()[sys.argv[MPI.COMM_WORLD.rank + 1]]()
MPI.COMM_WORLD.Barrier()
