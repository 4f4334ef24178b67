# shellcheck shell=sh
# Functions for the `build` and `locate` scripts of languages.toml. Users' rows may call them, so their names are stable.
set -e

# Runs a build's main command, and reports its argv to the arena on descriptor 9.
shown() {
  { printf '%s\0' "$@"; printf '\1'; } >&9
  "$@" 9>&-
}

# with_each PREFIX LIST COMMAND...: runs COMMAND with PREFIX + line appended as an argument for each line of LIST.
with_each() {
  prefix=$1 list=$2
  shift 2
  while IFS= read -r item; do
    [ -z "$item" ] || set -- "$@" "$prefix$item"
  done <<END
$list
END
  "$@"
}

# compile_program COMPILER FLAG...: compiles a C or C++ program, whose headers never shadow system headers.
# COMPILER includes its options and is split on whitespace. Each FLAG goes at the end of the command.
compile_program() {
  compiler=$1
  shift
  # shellcheck disable=SC2086
  with_each '' "${HELPERS-}" with_each -idirafter "${HEADER_FOLDERS-}" flags_last $# "$@" $compiler -pthread -o "$OUT/bot" "$SOURCE"
}

# flags_last COUNT FLAG... COMMAND...: runs COMMAND with the COUNT flags appended.
flags_last() {
  count=$1
  shift
  while [ "$count" -gt 0 ]; do
    set -- "$@" "$1"
    shift
    count=$((count - 1))
  done
  shown "$@"
}

# keep_made DIRECTORY: copies the only executable newer than $OUT/began to $OUT/bot. Test executables are ignored.
keep_made() {
  made=$(find "$1" -name CMakeFiles -prune -o -type f -perm -u+x -newer "$OUT/began" ! -name '*.so' ! -name '*.so.*' \
    -exec sh -c '[ "$(head -c 4 "$0" | tail -c 3)" = ELF ]' {} \; -print | sort)
  made=$(printf '%s\n' "$made" | grep -Eiv '/((unit|run)?_?test[^/]*|[^/]*[-_.]tests?)$' || printf '%s\n' "$made")
  made=$(printf '%s\n' "$made" | grep -E '/(main|bot)$' || printf '%s\n' "$made")
  if [ -z "$made" ]; then
    echo "${SOURCE#./} makes no program. Make the bot its first target, or add a bot.toml."
    exit 1
  elif [ "$(printf '%s\n' "$made" | wc -l)" -gt 1 ]; then
    echo "${SOURCE#./} makes several programs: $(printf '%s\n' "$made" | sed 's|.*/||' | paste -sd ' ')"
    echo 'Call just one main or bot, or add a bot.toml.'
    exit 1
  fi
  cp "$made" "$OUT/bot"
}

# Prints the first line of a command's stdout. A pipe into `head` would discard its exit status.
first_line() {
  lines=$("$@")
  printf '%s\n' "$lines" | head -n 1
}

# Grants read access to the libraries of a program that is installed as PREFIX/bin/NAME.
libraries_beside() {
  real=$(readlink -f "$1")
  prefix=${real%/bin/*}
  if [ "$prefix" != "$real" ] && [ "$prefix" != "${HOME-}" ] && [ "$prefix" != "${ARENA_FOLDER-}" ]; then
    printf 'read=%s\n' "$prefix/lib" "$prefix/lib64" "$prefix/libexec" "$prefix/include"
  fi
}
