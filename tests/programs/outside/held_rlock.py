"""The main thread waits for an RLock that another thread holds."""

import threading
import time


class Store:
    def __init__(self):
        self.lock = threading.RLock()
        self.is_held = threading.Event()

    def compact(self):
        with self.lock:
            self.is_held.set()
            time.sleep(1000)  # the holder

    def read(self):
        with self.lock:
            pass


store = Store()
threading.Thread(target=store.compact).start()
store.is_held.wait()
print("ready", flush=True)
store.read()
