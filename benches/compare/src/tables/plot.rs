//! The worlds as a picture: each client's times, from its best world to its worst.

use crate::worlds::{Trial, percentile};

/// The picture has no background, so each colour is one that shows on both white and black.
const GREY: &str = "#768390";
const LINES: [(&str, &str, &str); 3] = [
    ("bonafide-sdk", "#2f81f7", "none"),
    ("Expert, 100 in flight", "#d1600f", "7 4"),
    ("Expert, adaptive limit", "#b35cc4", "2 3"),
];

/// The ends of the time axis, which is logarithmic. A line is cut where it leaves them.
const LEAST: f64 = 0.7;
const MOST: f64 = 30.0;

fn x(share: f64) -> f64 {
    44.0 + 576.0 * share
}

fn y(times_the_floor: f64) -> f64 {
    260.0 - 224.0 * (times_the_floor / LEAST).log(MOST / LEAST)
}

fn text(x: f64, y: f64, anchor: &str, colour: &str, words: &str) -> String {
    format!(r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}" fill="{colour}">{words}</text>"#)
}

pub fn draw(trials: &[Vec<Trial>; 3]) -> String {
    let title = format!("Time to finish ÷ the floor, on {} simulated servers", trials[0].len());
    let (left, top, width, height) = (x(0.0), y(MOST), x(1.0) - x(0.0), y(LEAST) - y(MOST));
    let mut parts = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="640" height="304" viewBox="0 0 640 304" font-family="sans-serif" font-size="13">"#.into(),
        format!("<title>{title}</title>"),
        format!(r#"<clipPath id="axes"><rect x="{left}" y="{top}" width="{width}" height="{height}"/></clipPath>"#),
        text(left, 20.0, "start", GREY, &format!(r#"<tspan font-weight="bold">{title}</tspan>"#)),
        text(x(0.5), 297.0, "middle", GREY, "Percentile: each client's servers, from its best to its worst"),
    ];
    let rule = |path: String| format!(r#"<path d="{path}" stroke="{GREY}" stroke-opacity="0.3"/>"#);
    for times in [1.0, 2.0, 5.0, 10.0, 30.0] {
        parts.push(rule(format!("M{left} {:.0}h{width}", y(times))));
        parts.push(text(left - 6.0, y(times) + 4.0, "end", GREY, &format!("{times}x")));
    }
    parts.push(rule(format!("M{:.0} {top}v{height}", x(0.95))));
    for percent in [0.0, 25.0, 50.0, 75.0, 95.0] {
        parts.push(text(x(percent / 100.0), y(LEAST) + 16.0, "middle", GREY, &percent.to_string()));
    }

    for (place, (trials, (name, colour, dashes))) in trials.iter().zip(LINES).enumerate().rev() {
        let time = |share| percentile(trials.iter().map(|trial| trial.times_the_floor), share);
        let shares = (0..=200).map(|step| f64::from(step) / 200.0);
        let points: Vec<_> = shares.map(|share| format!("{:.0},{:.1}", x(share), y(time(share)))).collect();
        let stroke =
            format!(r#"fill="none" stroke="{colour}" stroke-width="2.5" stroke-dasharray="{dashes}""#);
        parts.push(format!(r#"<polyline points="{}" {stroke} clip-path="url(#axes)"/>"#, points.join(" ")));

        let (row, losing) =
            (top + 20.0 + 18.0 * place as f64, trials.iter().filter(|it| it.lost > 0).count());
        let legend = format!("{name}: {:.1}x at the 95th; loses calls on {losing}", time(0.95));
        parts.push(format!(r#"<path d="M{} {}h26" {stroke}/>"#, left + 8.0, row - 4.0));
        parts.push(text(left + 42.0, row, "start", colour, &legend));
    }
    parts.join("\n") + "\n</svg>\n"
}
