//! Whether a failed call took effect.

use super::named::named;

named! {
    /// Whether a failed call took effect on the server.
    ///
    /// `Display` and serde give its name in snake case.
    Outcome {
        /// It did not: the input was bad, or every attempt stayed unsent or was rejected.
        NotApplied = "not_applied",
        /// It did: the API sent a success, and something failed after that. Do not send it anew.
        Applied = "applied",
        /// It may have. A response was lost, was a 5xx or a 408, or was not the API's; or the request is still
        /// running; or the key or external id is yours, and nothing rules out an earlier run of the job.
        Unknown = "unknown",
    }
}
