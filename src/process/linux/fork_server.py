"""Forks each move of a Python bot from a warm interpreter, with the behaviour of a cold start."""

import sys

# Initial globals of a script's `__main__`. It shares `__annotations__`, so no global here may be annotated.
MAIN_GLOBALS = {name: value for name, value in globals().items() if name.startswith("__")}
del sys.path[0]  # The bot's directory: none of its code may run before the fork.
STARTUP_MODULES = set(sys.modules)

import _io
import _socket
import _thread
import _weakref
import atexit
import gc
import os
import resource  # noqa: F401 - `os.wait4` would import it after the first fork.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Modules whose import captures no state from the clock, stdin or the working directory.
PRELOADABLE = """argparse array ast base64 bisect collections collections.abc configparser contextlib copy csv
dataclasses datetime decimal enum fileinput fractions functools glob gzip hashlib heapq itertools json math
numpy operator pathlib pickle platform pprint queue random re shelve shutil signal sqlite3 statistics string
struct subprocess tempfile textwrap threading traceback typing warnings zlib"""
# The types of an open file's layers, in the order in which finalization closes them.
FILE_LAYERS = ((_io.TextIOWrapper,), (_io.BufferedReader, _io.BufferedWriter, _io.BufferedRandom), (_io.FileIO,))
FILE_TYPES = sum(FILE_LAYERS, (_io.StringIO, _io.BytesIO))
WEAK_TYPES = (_weakref.ReferenceType, _weakref.ProxyType, _weakref.CallableProxyType)


def read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def is_plain_utf8(source: bytes) -> bool:
    """Whether `compile` decodes `source` exactly as the interpreter decodes a script file."""
    header_lines = source.lower().split(b"\n")[:2]
    declarations = [line for line in header_lines if b"coding:" in line or b"coding=" in line]
    is_utf8 = source.decode(errors="replace").encode() == source and all(b"utf-8" in line for line in declarations)
    return is_utf8 and b"\0" not in source and b"\r" not in source.replace(b"\r\n", b"")


def preload_modules(directory: str) -> bool:
    """Imports the `PRELOADABLE` modules that sources in `directory` import. Returns whether they mention `ctypes`."""
    local_modules = {name.rsplit(".py", 1)[0]: name for name in os.listdir(directory)}
    paths = [f"{directory}/{name}" for name in local_modules.values() if name.endswith(".py")]
    text = b"\n".join([SOURCE, *map(read_file, paths)])
    lines = [line.replace(",", " ").split() for line in text.decode("latin-1").replace(";", "\n").split("\n")]
    imported = {token for tokens in lines if tokens[:1] in (["import"], ["from"]) for token in tokens}
    modules = (imported | {name.split(".")[0] for name in imported}) & set(PRELOADABLE.split())
    for module in sorted(modules) + ["numpy.random"] * ("numpy" in modules and b"random" in text):
        __import__(module)
    if local_modules.keys() & sys.modules.keys() - STARTUP_MODULES:
        sys.exit("a file of the bot's hides a module")  # The arena then starts this bot cold.
    return b"ctypes" in text


def serve_forks() -> None:
    """Returns only in a forked child, with the move's streams as descriptors 0 to 2."""
    control = _socket.socket(fileno=0)
    report = b"0 0 0"
    while True:
        gc.freeze()
        control.send(report)
        seed, ancillary_data, _, _ = control.recvmsg(16, _socket.CMSG_SPACE(12))
        os.environ["ARENA_SEED"] = seed.decode()
        streams = memoryview(ancillary_data[0][2]).cast("i").tolist()
        child = os.fork()
        for descriptor, stream in enumerate(streams):
            if not child:
                os.dup2(stream, descriptor)
            os.close(stream)
        if not child:
            control.detach()
            os.setpgid(0, 0)
            return
        _, status, usage = os.wait4(child, 0)
        report = b"%d %d %d" % (status, (usage.ru_utime + usage.ru_stime) * 1e6, usage.ru_maxrss)


def flush_streams() -> bool:
    """Flushes stderr and stdout, as CPython does after a script. Returns whether both succeeded."""
    is_flushed = True
    for name in ("stderr", "stdout"):
        try:
            getattr(sys, name).flush()
        except BaseException:  # noqa: BLE001 - finalization flushes again, and reports the error.
            is_flushed = False
    return is_flushed


def has_callback(instance: object) -> bool:
    """Whether destroying `instance`, which has `__del__` or is a weak reference, can run unknown code."""
    if type(instance) is _weakref.ReferenceType:
        # `_destroy` only updates the cache of an abstract base class.
        callback = instance.__callback__
        return callback is not None and not (isinstance(callback, type(len)) and callback.__name__ == "_destroy")
    return type(instance) not in FILE_TYPES


def try_fast_finalization(objects: "list[Any]") -> bool:
    """Has the effects of `Py_FinalizeEx` and returns True, if the bot left at most one plain file to flush.

    `objects` are the tracked objects that were created since the fork.
    """
    if _thread._count() or gc.callbacks or (sys.stdout, sys.stderr) != STREAMS:
        return False
    if atexit._ncallbacks() != STARTUP_CALLBACK_COUNT:
        return False
    # An extension module's objects can have destructors that the garbage collector does not list.
    paths = [vars(sys.modules[name]).get("__file__") for name in sys.modules.keys() - PRELOADED]
    if "_sqlite3" in sys.modules or not all(path and path.endswith(".py") for path in paths):
        return False
    types = {
        class_
        for class_ in set(map(type, objects))
        if any(base in WEAK_TYPES or "__del__" in vars(base) for base in class_.__mro__)
    }
    finalizable = [instance for instance in objects if type(instance) in types]
    if any(map(has_callback, finalizable)):
        return False
    layers = [
        [file for file in finalizable if type(file) in layer and not file.closed and file.writable()]
        for layer in FILE_LAYERS
    ]
    if any(len(files) > 1 for files in layers):
        return False  # The order of the flushes could matter.
    atexit._run_exitfuncs()  # Those of `site` and the preloaded modules.
    for files in layers:
        for file in files:
            file.flush()
    return flush_streams()


def prepare_exit(is_success: bool) -> None:
    """Returns so that CPython finalizes the interpreter, or exits at once if that gives the same result.

    Finalization writes to every preloaded object, so it copies most of the parent's pages.
    """
    is_flushed = flush_streams()
    objects = gc.get_objects()
    if not any(instance is FORK_MARKER for instance in objects):
        return  # The bot has called `gc.freeze`, so its objects stay frozen as after a cold start.
    try:
        can_skip = is_success and is_flushed and try_fast_finalization(objects)
    except Exception:  # noqa: BLE001 - a bot can replace whatever is inspected.
        can_skip = False
    if can_skip:
        # numpy imports `ctypes` too, and the destructors of its libraries would double a move's time.
        if "ctypes" in sys.modules and (MENTIONS_CTYPES or sys.modules.keys() != PRELOADED):
            sys.modules["ctypes"].pythonapi.exit(0)  # Also flushes C streams and runs C destructors.
        os._exit(0)
    # A frozen object, such as a cache in `typing`, would keep the bot's globals from being finalized.
    gc.unfreeze()


def remove_script_globals() -> None:
    """CPython removes these after a script, unless it raised `SystemExit`."""
    for name in ("__file__", "__cached__"):
        vars(sys.modules.get("__main__", SERVER_MODULE)).pop(name, None)


def hide_own_frame() -> None:
    """Makes the next call of `sys.excepthook` omit this script's frame from the traceback."""
    hook = sys.excepthook

    def report_error(class_: "type[BaseException]", error: BaseException, _: object) -> None:
        sys.excepthook = hook
        sys.last_traceback = error.__traceback__ = sys.last_traceback and sys.last_traceback.tb_next
        hook(class_, error, error.__traceback__)
        remove_script_globals()

    sys.excepthook = report_error


del sys.argv[0]
PATH = os.path.abspath(sys.argv[0])

SOURCE = read_file(PATH)
if not is_plain_utf8(SOURCE):
    sys.exit("the source is not plain UTF-8")  # The arena then starts this bot cold.
sys.stderr = WARNINGS = _io.StringIO()  # A cold start prints the compiler's warnings on every move.
CODE = compile(SOURCE, PATH, "exec", dont_inherit=True)
sys.stderr = sys.__stderr__
MENTIONS_CTYPES = preload_modules(os.path.dirname(PATH))
sys.path.insert(0, os.path.dirname(PATH))
SERVER_MODULE = sys.modules["__main__"]  # Keeps this module alive after it is replaced.
LOADER = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", PATH)
sys.modules["__main__"] = type(sys)("__main__")
vars(sys.modules["__main__"]).update(MAIN_GLOBALS, __doc__=None, __loader__=LOADER, __file__=PATH, __cached__=None)
PRELOADED = set(sys.modules)
STARTUP_CALLBACK_COUNT = atexit._ncallbacks()
STREAMS = (sys.stdout, sys.stderr)
serve_forks()

FORK_MARKER = [None]
if not os.access(PATH, os.R_OK) or read_file(PATH) != SOURCE:  # The bot has changed its own file.
    os.execv(sys.executable, [sys.executable, *sys.argv])
print(WARNINGS.getvalue(), end="", file=sys.stderr)
if "numpy.random" in sys.modules:
    sys.modules["numpy.random"].seed()
try:
    exec(CODE, vars(sys.modules["__main__"]))  # noqa: S102 - executes the bot's script.
except SystemExit as request:
    prepare_exit(request.code is None or (type(request.code) is int and request.code == 0))
    raise
except BaseException:
    prepare_exit(False)
    hide_own_frame()
    raise
prepare_exit(True)
remove_script_globals()
