//! Compilers, toolchains and the build cache.

mod compile_error_cache;
mod compiler_options;
mod crates;
mod sdk_languages;
pub mod toolchains;
