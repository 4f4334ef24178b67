"""Prints a digest of its working directory on stderr, and then executes the code in the file `mutation`."""

import hashlib
import mmap
import os
import sys


def describe_path(path: str) -> list[object]:
    status = os.lstat(path)
    fields: list[object] = [path, status.st_mode, status.st_nlink, status.st_size]
    fields += [status.st_mtime_ns, status.st_atime_ns]
    if os.path.islink(path):
        return [*fields, os.readlink(path)]
    if os.path.isdir(path):
        return fields + [describe_path(f"{path}/{name}") for name in sorted(os.listdir(path))]
    with open(path, "rb") as file:
        return [*fields, file.read()]


def write(path: str, size: int = 1) -> None:
    with open(path, "ab") as file:
        file.truncate(size)


def write_through_mapping(path: str) -> None:
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[0] = mapping[0] ^ 1


def restore_times(path: str, status: os.stat_result) -> None:
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


digest = hashlib.sha256(repr(describe_path(".")).encode()).hexdigest()
kept = os.stat("kept")
print(f"seen {digest} {kept.st_ino} {kept.st_ctime_ns}", file=sys.stderr)
with open("mutation", encoding="utf-8") as mutation:
    exec(mutation.read())  # noqa: S102
print("A")
