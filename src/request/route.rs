//! Which of a document's path templates a path belongs to. The fake server routes by this too.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// The candidate whose template fits the path, and the values of its placeholders.
///
/// As OpenAPI asks, a literal segment goes before a placeholder.
pub(crate) fn best_match<'t, T>(
    candidates: impl Iterator<Item = (T, &'t str)>,
    path: &str,
) -> Option<(T, Vec<Cow<'_, str>>)> {
    let fitting = candidates.filter_map(|(candidate, template)| Some((candidate, values(template, path)?)));
    let (best, values) = fitting.min_by_key(|(_, values)| (values.len(), values.concat().len()))?;
    Some((best, values.into_iter().map(decoded).collect()))
}

/// A placeholder may have text around it, as in `{id}.pdf`.
fn values<'p>(template: &str, path: &'p str) -> Option<Vec<&'p str>> {
    let (mut segments, mut values) = (path.split('/'), Vec::new());
    for part in template.split('/') {
        let segment = segments.next()?;
        match part.split_once('{').zip(part.rsplit_once('}')) {
            Some(((before, _), (_, after))) => {
                values.push(segment.strip_prefix(before)?.strip_suffix(after).filter(|it| !it.is_empty())?);
            }
            None if part == segment || part == decoded(segment) => {}
            None => return None,
        }
    }
    segments.next().is_none().then_some(values)
}

fn decoded(segment: &str) -> Cow<'_, str> {
    percent_decode_str(segment).decode_utf8_lossy()
}

#[cfg(test)]
mod tests {
    use super::best_match;

    #[test]
    fn most_literal_template_wins_and_gives_its_values_decoded() {
        let templates = ["/files/{id}", "/files/{id}.pdf", "/files/latest", "/files/{id}/pages/{n}"];
        for (path, expected) in [
            ("/files/a%2Fb", Some("/files/{id} a/b")),
            ("/files/a.pdf", Some("/files/{id}.pdf a")),
            ("/files/latest", Some("/files/latest ")),
            ("/files/a/pages/2", Some("/files/{id}/pages/{n} a,2")),
            ("/files/", None),
            ("/files/a/pages", None),
        ] {
            let found = best_match(templates.into_iter().zip(templates), path);
            let found = found.map(|(template, values)| format!("{template} {}", values.join(",")));
            assert_eq!(found.as_deref(), expected, "{path}");
        }
    }
}
