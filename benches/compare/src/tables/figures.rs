//! How numbers and goals are written in a table.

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

/// Each goal comes with whether it was met.
pub fn verdicts(goals: &[(String, bool)]) -> String {
    let list = |label: &str, met: bool| {
        let goals: Vec<_> = goals.iter().filter(|goal| goal.1 == met).map(|goal| goal.0.as_str()).collect();
        (!goals.is_empty()).then(|| format!("{label} {}.", goals.join("; ")))
    };
    [list("**Missed:**", false), list("Met:", true)].into_iter().flatten().collect::<Vec<_>>().join(" ")
}
