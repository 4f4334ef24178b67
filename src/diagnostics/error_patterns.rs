//! Recognizes known error messages of compilers and runtimes, for hints and for fault
//! classification.

/// A category of error message, recognized by a fixed list of substrings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorPattern {
    /// Any line that names an error.
    Error,
    /// A stack trace, or a runtime's message that a thread terminated abnormally.
    StackTrace,
    /// An interpreter could not load or parse its script.
    InvalidScript,
    /// A program read past the end of its input.
    EndOfInput,
    /// A program used the result of a read at EOF, or waited for a key press while stdin was a
    /// pipe.
    FailedPause,
    /// The shell did not find the Windows command `pause`.
    PauseCommand,
    MissingFile,
    /// An import, an include or a command was not found.
    MissingModule,
    FileDenied,
    OperationDenied,
    UnknownSyscall,
    MissingCrate,
    /// Node cannot read a `package.json`.
    InvalidPackageJson,
    NeedsNetwork,
    /// Cargo could not reach its registry, or was in offline mode.
    RegistryUnavailable,
    NeedsSharedMemory,
    /// A stack trace that includes Python's `multiprocessing` package.
    Multiprocessing,
    /// A GUI toolkit is missing, or could not open a display.
    NeedsDisplay,
    /// The errors that `mcs` reports for syntax newer than C# 7.
    NewerCSharp,
    DiskFull,
    /// The errors from libc, the dynamic loader and the shell when the host is out of memory,
    /// processes, file descriptors or disk space.
    ResourceExhaustion,
    /// A compiler was killed, crashed, ran out of memory, or had an I/O error.
    CompilerAborted,
    /// A build lacks a tool, a library or a package.
    MissingPackage,
    /// The errors that Python 3 reports for Python 2 source.
    Python2,
    /// An error of mcs or Python that names no position in the source.
    RejectedSource,
    FailedAssertion,
    /// An uncaught C++ exception.
    UncaughtException,
    /// The errors that glibc reports for heap or stack corruption.
    MemoryCorruption,
}

impl ErrorPattern {
    pub fn matches_text(self, text: &str) -> bool {
        self.get_substrings()
            .iter()
            .any(|substring| text.contains(substring))
    }

    /// Returns the substrings that identify this pattern. Some appear twice, because runtimes
    /// differ in whether they capitalize an OS error message.
    fn get_substrings(self) -> &'static [&'static str] {
        match self {
            // A sanitizer's `SUMMARY: ` line contains the error and its source location.
            Self::Error => &["Error", "Exception", "error", "panic:", "SUMMARY: "],
            Self::InvalidPackageJson => &["ERR_INVALID_PACKAGE_CONFIG"],
            Self::StackTrace => &[
                "Traceback (most recent call last)",
                "Exception in thread",
                "Exception: ",
                // Java, Node and Mono.
                "\n\tat ",
                "\n    at ",
                "\n  at ",
                "panicked at",
                "[running]:",
                "Stack trace:",
                "terminated with exception",
                "terminated abnormally",
            ],
            Self::InvalidScript => &[
                "can't open file",
                "cannot open",
                "Can't open",
                "SyntaxError",
                "IndentationError",
                "TabError",
                "syntax error",
                "Syntax error",
                "Could not find or load",
                "Could not open input file",
                "Unable to access jarfile",
                "(LoadError)",
            ],
            Self::EndOfInput => &[
                "EOFError",
                "NoSuchElementException",
                "EndOfStream",
                "UnexpectedEof",
            ],
            Self::FailedPause => &[
                "chomp' for nil",
                "Cannot read keys",
                "ReadAfterEOFException",
                "Inappropriate ioctl for device",
            ],
            Self::PauseCommand => &[
                "pause: not found",
                "PAUSE: not found",
                "pause: command not found",
                "PAUSE: command not found",
            ],
            Self::MissingFile => &[
                "FileNotFound",
                "No such file",
                "no such file",
                "NoSuchFile",
                "DirectoryNotFound",
                "ENOENT",
                "No rule to make target",
            ],
            Self::MissingModule => &[
                "No module named",
                "Cannot find module",
                "not found",
                "cannot find",
                "cannot load",
                "Can't locate",
            ],
            Self::FileDenied => &[
                "Permission denied",
                "permission denied",
                "EACCES",
                "AccessDenied",
                "UnauthorizedAccess",
                "Read-only file system",
            ],
            Self::OperationDenied => &[
                "Operation not permitted",
                "operation not permitted",
                "EPERM",
                "name resolution",
            ],
            Self::UnknownSyscall => &["Function not implemented", "ENOSYS"],
            Self::MissingCrate => &[
                "unlinked crate",
                "undeclared crate",
                "can't find crate",
                "a missing crate",
                "be missing crate",
            ],
            Self::RegistryUnavailable => &[
                "failed to download",
                "download of ",
                "failed to query replaced source",
                "failed to load source",
                "unable to update registry",
                "network failure",
                "offline mode",
                "--offline was specified",
                "could not load Cargo configuration",
            ],
            Self::NeedsNetwork => &["--offline", "offline mode"],
            Self::NeedsSharedMemory => &["SemLock", "/dev/shm"],
            Self::Multiprocessing => &["/multiprocessing/"],
            Self::NeedsDisplay => &[
                "No module named 'tkinter'",
                "No module named '_tkinter'",
                "No module named 'turtle'",
                "No module named 'pygame'",
                "no display name",
                "connect to display",
                "cannot open display",
                "No available video device",
                "video system not initialized",
                "HeadlessException",
                "libawt_xawt",
            ],
            Self::NewerCSharp => &[
                "error CS9010",
                "error CS1644",
                "error CS1525: Unexpected symbol",
            ],
            Self::DiskFull => &[
                "No space left on device",
                "no space left on device",
                "Quota exceeded",
                "quota exceeded",
            ],
            Self::ResourceExhaustion => &[
                "Too many open files",
                "Cannot allocate memory",
                "Resource temporarily unavailable",
                "No space left on device",
                "shared object file: Error 23",
                "shared object file: Error 24",
                "Cannot fork",
                "Pipe call failed",
            ],
            Self::CompilerAborted => &[
                "Killed",
                "Terminated",
                "Interrupt",
                "Hangup",
                "Aborted",
                "Segmentation fault",
                "Bus error",
                "signal",
                "internal compiler error",
                "ut of memory",
                "OutOfMemory",
                "MemoryError",
                "memory exhausted",
                "memory allocation",
                "insufficient memory",
                "Input/output error",
                "input/output error",
                "Stale file handle",
                "File too large",
                "error reading",
                "error writing",
                "error while writing",
                "os error",
            ],
            Self::MissingPackage => &[
                ": not found",
                "command not found",
                "file not found",
                "was not found",
                "Could NOT find",
                "cannot find -l",
                "undefined reference",
                "error while loading shared",
                "No module named",
                "Cannot find module",
                "Can't locate",
                "does not exist",
                "is not in std",
                "is not in GOROOT",
                "no required module",
                "cannot find package",
                "assembly reference",
            ],
            Self::RejectedSource => &["error CS", "UnicodeDecodeError"],
            Self::FailedAssertion => &["Assertion"],
            Self::UncaughtException => &["terminate called", "uncaught exception"],
            Self::MemoryCorruption => &[
                "stack smashing detected",
                "buffer overflow detected",
                "double free",
                "free(): ",
                "malloc(): ",
                "corrupted ",
            ],
            Self::Python2 => &[
                "Missing parentheses in call",
                "must be parenthesized",
                "leading zeros",
                "inconsistent use of tabs",
                "<>",
                "ur'",
                "ur\"",
            ],
        }
    }
}

/// Returns the line of `stderr` that best describes the error. Prefers unindented lines, because
/// runtimes print the error first or last and indent the stack trace.
pub fn find_main_error_line(stderr: &str) -> Option<&str> {
    let lines = stderr.lines().rev().filter(|line| !line.trim().is_empty());
    let unindented_lines = lines
        .clone()
        .filter(|line| !line.starts_with([' ', '\t']) && !line.starts_with("note:"));
    let error_line = unindented_lines
        .clone()
        .take(8)
        .find(|line| ErrorPattern::Error.matches_text(line));
    error_line.or_else(|| unindented_lines.chain(lines).next())
}
