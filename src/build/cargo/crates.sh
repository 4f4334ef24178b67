# shellcheck shell=sh
# Prepended to the script of a build that needs crates. $CRATES_CONFIG configures their source, and
# $CRATES_LOCK pins their versions. $CRATES_BUILT, if set, is a target directory with them precompiled.
unset CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR
export CARGO_HOME="$PWD/.arena-cargo" CARGO_NET_OFFLINE=true
mkdir "$CARGO_HOME"
printf '%s' "$CRATES_CONFIG" >"$CARGO_HOME/config.toml"
# `--config` takes precedence over a mirror in the package's own configuration.
cargo() { command cargo --config "$CARGO_HOME/config.toml" "$@"; }
rm -f Cargo.lock
cp "$CRATES_LOCK" Cargo.lock
if [ -n "${CRATES_BUILT-}" ]; then
  cp -R "$CRATES_BUILT" target
  # Cargo rebuilds a crate if a dependency has a newer mtime.
  find target -type f -exec touch -r Cargo.lock {} +
fi
