//! Hiding secrets in JSON or `Debug` text, where no type says which fields are secret.

const SECRET_NAMES: [&str; 5] = ["secret", "token", "password", "apikey", "api_key"];

/// `text` with each quoted URL cut to its origin, and each string hidden that follows a secret's name.
pub(super) fn redact(text: &str) -> String {
    let (mut is_escaped, mut is_secret) = (false, false);
    let is_quote = |c: char| {
        let ends = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    };
    let mut parts: Vec<String> = text.split(is_quote).map(str::to_owned).collect();
    for (index, part) in parts.iter_mut().enumerate() {
        let is_quoted = index % 2 == 1;
        if !is_quoted {
            is_secret &= matches!(part.trim(), ":" | ": String(");
            continue;
        }
        if is_secret {
            *part = "<hidden>".into();
        }
        let lower = part.to_ascii_lowercase();
        is_secret = SECRET_NAMES.iter().any(|name| lower.ends_with(name));
        if let Some(host) = part.find("://").map(|at| at + 3)
            && let Some(rest) = part[host..].find(['/', '?', '#'])
        {
            part.replace_range(host + rest.., "/…");
        }
    }
    parts.join("\"")
}
