//! The kinds of failure.

use super::named::named;

named! {
    /// What kind of failure it is. [`Error::action`](crate::Error::action) says what to do about it.
    ///
    /// `Display` and serde give its name in snake case.
    #[non_exhaustive]
    ErrorKind {
        /// The API key, the base URL or the HTTP set-up is missing or malformed. Fix the client's settings.
        Config = "config",
        /// An id, key, header or body cannot be sent. Nothing left the process: fix the call.
        Input = "input",
        /// The server sent an error response. [`Error::status`](crate::Error::status) and
        /// [`Error::problem`](crate::Error::problem) say why.
        Api = "api",
        /// The connection failed, or the response was lost.
        Transport = "transport",
        /// An attempt, the call or a poll ran out of time.
        Timeout = "timeout",
        /// A 2xx response is too large or not of the expected shape. Read [`Error::body`](crate::Error::body),
        /// or use [`Call::decode`](crate::Call::decode) with a type of your own.
        Decode = "decode",
        /// A list cannot be followed to its end. The items so far are good, but there may be more.
        Paging = "paging",
        /// A file cannot be read or written, or changed while it was being moved. The message names it.
        File = "file",
        /// An envelope was sent under this external id or key, and is voided or may not be the one that you asked
        /// for. [`Error::existing`](crate::Error::existing) gives it, and
        /// [`Error::differences`](crate::Error::differences) the fields in which it differs.
        Conflict = "conflict",
        /// The client was [shut down](crate::Client::shutdown).
        Shutdown = "shutdown",
    }
}
