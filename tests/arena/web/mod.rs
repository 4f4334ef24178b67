//! The server of the live page.

mod access;
mod pages;
