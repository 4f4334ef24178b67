//! The signal and `errno` numbers that code outside this back end interprets.

pub use libc::{
    EAGAIN, EFBIG, EIO, EMFILE, ENFILE, ENOMEM, EROFS, ESTALE, ETXTBSY, SIGABRT, SIGBUS, SIGFPE,
    SIGILL, SIGKILL, SIGSEGV, SIGTERM, SIGTRAP, SIGXFSZ,
};
