//! Whether a failed call took effect, and what to do about it: as a value for a job queue, and as a sentence for a log.

use super::named;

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

named! {
    /// What to do about a failed call. Following it never leads to a duplicate.
    ///
    /// `Display` and serde give its name in snake case.
    Action {
        /// It took effect. Record the job as done.
        Done = "done",
        /// Running the same job again is safe, and may succeed. Wait for
        /// [`Error::retry_after`](crate::Error::retry_after), if there is one.
        RetryLater = "retry_later",
        /// Running it again is safe only with [`Error::idempotency_key`](crate::Error::idempotency_key).
        /// Store that with the job, and pass it on every later run, whatever that one's action.
        Resume = "resume",
        /// This request is wrong. Move the job to a dead-letter queue.
        Fix = "fix",
        /// It may have happened, and repeating it is not safe. Someone must look.
        Check = "check",
        /// No call will succeed until the API key, the plan or the set-up is fixed. Keep the job, and stop
        /// taking others.
        Halt = "halt",
    }
}

const HALTED: &str = "No call will succeed until the API key, the plan or the set-up is fixed";

/// An action with its reason. The message and [`Action`] both come from this, so they cannot disagree.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Advice {
    /// The error's cause says all that there is to say.
    Plain(Action),
    DoNotRepeat,
    RunOnceAgain,
    RunAgain,
    /// This call did nothing, but an earlier run of its job may have.
    EarlierRun(Action),
    ResumeWithKey,
    CheckFirst,
    KeyWasReused,
    DoneAMomentAgo,
    HaltWithKey,
    LookAtExisting,
    UseNewKey,
    CheckBeforeNewKey,
}

impl Advice {
    pub fn action(self) -> Action {
        match self {
            Self::Plain(action) | Self::EarlierRun(action) => action,
            Self::DoNotRepeat => Action::Done,
            Self::RunOnceAgain | Self::RunAgain => Action::RetryLater,
            Self::ResumeWithKey => Action::Resume,
            Self::CheckFirst | Self::KeyWasReused | Self::DoneAMomentAgo => Action::Check,
            Self::LookAtExisting | Self::CheckBeforeNewKey => Action::Check,
            Self::UseNewKey => Action::Fix,
            Self::HaltWithKey => Action::Halt,
        }
    }

    pub fn sentence(self, key: &str) -> Option<String> {
        Some(match self {
            Self::Plain(Action::Halt) => HALTED.into(),
            Self::HaltWithKey => format!(
                "{HALTED}. An earlier run may have taken effect, and the key \"{key}\" holds only for the same \
                 API key, so check before you repeat it under another"
            ),
            Self::EarlierRun(action) => {
                let next = match action {
                    Action::RetryLater => "running the same job again is safe".into(),
                    Action::Resume => {
                        format!("to resume it, repeat the call with the idempotency key \"{key}\"")
                    }
                    Action::Halt => HALTED.replacen('N', "n", 1),
                    Action::Fix => "fix the request, and keep its id".into(),
                    Action::Check | Action::Done => "check before you repeat it".into(),
                };
                format!("This call did nothing, but an earlier run may have; {next}")
            }
            Self::Plain(_) => return None,
            Self::DoNotRepeat => "The call took effect, so do not send it anew".into(),
            Self::RunOnceAgain => {
                "It may have taken effect; running create_once again with the same id is safe".into()
            }
            Self::RunAgain => "It may have taken effect; running the same job again is safe".into(),
            Self::ResumeWithKey => format!(
                "It may have taken effect; to resume it, repeat the call with the idempotency key \"{key}\", \
                 which holds for 24 hours and for the same API key"
            ),
            Self::CheckFirst => "It may have taken effect, so check before you repeat it".into(),
            Self::KeyWasReused => {
                format!("The key \"{key}\" belongs to an earlier request, which may have taken effect")
            }
            Self::DoneAMomentAgo => {
                "The same was done a moment ago, so waiting to repeat it would do it twice".into()
            }
            Self::LookAtExisting => "Look at that envelope before you send another".into(),
            Self::CheckBeforeNewKey => format!(
                "This response is a stored replay for the key \"{key}\". An earlier request may have taken \
                 effect, so check before you use a new key"
            ),
            Self::UseNewKey => {
                format!("This response is a stored replay for the key \"{key}\"; to try again, use a new key")
            }
        })
    }
}
