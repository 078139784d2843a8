//! Our `x-` extensions of an operation.

use crate::codegen::json::Json;

/// What an operation's extensions say; `None` where they are silent.
#[derive(Debug)]
pub struct Extensions {
    pub repeatable: Option<bool>,
    pub limit_group: Option<String>,
    pub rate_limit_is_final: Option<bool>,
}

impl Extensions {
    pub fn of(operation: &Json) -> Self {
        Self {
            repeatable: operation["x-repeatable"].flag(),
            limit_group: operation["x-rate-limit-group"].spelling(),
            rate_limit_is_final: operation["x-rate-limit-is-final"].flag(),
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        Self {
            repeatable: self.repeatable.or(other.repeatable),
            limit_group: self.limit_group.clone().or(other.limit_group.clone()),
            rate_limit_is_final: self.rate_limit_is_final.or(other.rate_limit_is_final),
        }
    }
}
