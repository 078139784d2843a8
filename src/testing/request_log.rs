//! The latest requests, in bounded memory.

use std::collections::VecDeque;

use wiremock::Request;

const MAX_REQUESTS: usize = 4096;
const MAX_BODY_BYTES: usize = 32 << 20;

#[derive(Debug, Default)]
pub(super) struct RequestLog {
    /// How many have arrived, those that are no longer kept too.
    pub count: u64,
    pub latest: VecDeque<Request>,
    body_bytes: usize,
}

impl RequestLog {
    pub fn push(&mut self, request: Request) {
        self.count += 1;
        self.body_bytes += request.body.len();
        while (self.latest.len() >= MAX_REQUESTS || self.body_bytes > MAX_BODY_BYTES)
            && let Some(oldest) = self.latest.pop_front()
        {
            self.body_bytes -= oldest.body.len();
        }
        self.latest.push_back(request);
    }
}
