//! What a field's name says, in any style. The generator includes this file too.

/// Only the letters and digits, so that `next_cursor` equals `nextCursor`.
pub fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether `Debug` hides a field of this name. Hiding too much costs little.
pub fn sounds_secret(name: &str) -> bool {
    let name = letters(name);
    let ends_in = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    ends_in(&["secret", "password", "token", "apikey", "privatekey", "secretkey"])
        && !ends_in(&["nexttoken", "pagetoken"])
        || ends_in(&["signurl", "signlink", "signingurl", "signinglink"])
}

/// Whether a field of this name says that more pages follow.
pub fn is_has_more(name: &str) -> bool {
    matches!(&*letters(name), "hasmore" | "hasmoreitems" | "hasmorepages" | "hasnext" | "hasnextpage")
}
