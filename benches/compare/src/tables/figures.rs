//! How numbers are written in a table.

/// To three significant digits, in the unit that suits.
pub fn time(seconds: f64) -> String {
    let (amount, unit) = match seconds {
        1.0.. => (seconds, "s"),
        1e-3.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "µs"),
    };
    let decimals = usize::from(amount < 100.0) + usize::from(amount < 10.0);
    format!("{amount:.decimals$} {unit}")
}

pub fn memory(bytes: f64) -> String {
    format!("{:.1} MB", bytes / 1e6)
}

/// Rounded down, so that a miss never reads as its goal.
pub fn ratio(ratio: f64) -> String {
    format!("{:.2}x", (ratio * 100.0).floor() / 100.0)
}

pub fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

pub fn verdict(goal: &str, is_met: bool) -> String {
    format!("{goal}: {}", if is_met { "met" } else { "**missed**" })
}
