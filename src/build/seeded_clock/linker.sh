#!/bin/sh
# A compiler driver finds this script through COMPILER_PATH and runs it as its linker, whatever
# started the driver. It adds seeded_clock.c to a program, and runs the real linker.
set -e
unset COMPILER_PATH
# GCC sets COLLECT_GCC to its own name; Clang does not.
compiler=${COLLECT_GCC:-$(command -v cc || command -v clang || command -v c++)}
linker=$("$compiler" -print-prog-name="${0##*/}")

uses_libc=false
for argument; do
  case $argument in
    -lc) uses_libc=true ;;
    # Not a 64-bit program, or one whose C++ library has clock functions that are not wrapped.
    -shared | -r | elf_i386 | elf32* | -lc++) exec "$linker" "$@" ;;
  esac
done
$uses_libc || exec "$linker" "$@"

object=$(mktemp)
trap 'rm -f "$object"' EXIT
"$compiler" -x c -std=gnu11 -O1 -fPIC -w -c "${0%/*}/seeded_clock.c" -o "$object"
wrap_options=$(grep -ao '__wrap_[A-Za-z0-9_]*' "$object" | sed 's/^__wrap_/--wrap=/')

# The object precedes the C library, which a static link searches only for earlier references.
is_inserted=false
for argument; do
  shift
  if [ "$argument" = -lc ] && ! $is_inserted; then
    set -- "$@" "$object" -lpthread
    is_inserted=true
  fi
  set -- "$@" "$argument"
done
# shellcheck disable=SC2086
"$linker" "$@" $wrap_options
: >"$ARENA_CLOCK_MARKER"
