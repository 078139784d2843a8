//! All that a user of bonafide-sdk has to assemble.

use bonafide_sdk::{Client, Error};

pub fn client(base_url: &str, api_key: &str) -> Result<Client, Error> {
    Client::builder().base_url(base_url).api_key(api_key).build()
}
