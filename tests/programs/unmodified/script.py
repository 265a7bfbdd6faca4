"""Works in a generator's callee on the main thread, and sleeps on another."""

import threading
import time


def größe():
    end = time.process_time() + 0.15
    while time.process_time() < end:
        sum(range(100_000))  # größe


def steps():
    for _ in range(2):
        yield größe()  # steps


def nap():
    time.sleep(0.4)  # nap


sleeper = threading.Thread(target=nap)
sleeper.start()
for _ in steps():  # <module>
    pass
sleeper.join()
