"""Programs that fork with a store open: `python -m tests.stores.forking JOB PATH`."""

import gc
import multiprocessing
import os
import sys
from threading import Event, Thread

from statefuse import Memory, StoreError
from statefuse.stores import _connection

memory = None


def write(target, name, count):
    return [target.add_claim("n", f"{name}-{number}", "p", number) for number in range(count)]


def parent_closes(path, whose):
    """The child writes once, the parent closes, and the child writes on and dies with the store open."""
    parent = Memory.open(path)
    write(parent, "parent", 1)
    (wrote, has_written), (closed, has_closed) = os.pipe(), os.pipe()
    if not os.fork():
        child = parent if whose == "inherited" else Memory.open(path)
        write(child, "first", 1)
        os.write(has_written, b".")
        os.read(closed, 1)
        write(child, "later", 100)
        os._exit(0)
    os.close(has_written)
    os.read(wrote, 1)
    parent.close()
    os.write(has_closed, b".")
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))


def daemon(path):
    """Fork twice, let the parents exit, and write before and after another process has come and gone."""
    daemon = Memory.open(path)
    write(daemon, "parent", 1)
    for _ in range(2):
        if os.fork():
            sys.exit()
        os.setsid()
    write(daemon, "first", 1)
    print("ready", flush=True)
    input()
    write(daemon, "later", 100)
    os._exit(0)


def task(number):
    with Memory.open(memory.store.location) as own:
        return write(own, f"own{number}", 2) + write(memory, f"inherited{number}", 2)


def pool(path):
    """Workers come and go while a thread of the parent writes."""
    global memory
    memory = Memory.open(path)
    write(memory, "parent", 2)
    (thread := Thread(target=write, args=(memory, "thread", 52))).start()
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as workers:
        workers.map(task, range(12), chunksize=1)
    thread.join()


def in_transaction(path):
    """Fork while another thread will not leave its transaction."""
    parent, inside, forked = Memory.open(path), Event(), Event()
    _connection._FORK_SECONDS = 0

    def hold():
        with parent.store.transaction():
            write(parent, "parent", 1)
            inside.set()
            forked.wait()

    (thread := Thread(target=hold)).start()
    inside.wait()
    if not os.fork():
        for attempt in lambda: Memory.open(path), parent.store.head:
            try:
                attempt()
            except StoreError as error:
                print(error, flush=True)
        os._exit(0)
    os.wait()
    forked.set()
    thread.join()


def child_collects_the_writer(path):
    writer = Memory.open(path)
    write(writer, "parent", 1)
    if not os.fork():
        del writer
        gc.collect()
        os._exit(0)
    os.wait()
    print("ready", flush=True)
    input()


def app(path):
    """Make a WSGI application, as `gunicorn --preload` does before it forks."""
    preloaded = Memory.open(path)
    write(preloaded, "master", 1)

    def respond(request, start):
        (claim,) = write(preloaded, request["PATH_INFO"], 1)
        start("200 OK", [])
        return [claim.encode()]

    return respond


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
