//! Refusing an external id that looks like another, since each of the two would send a contract.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointSetData;
use icu_properties::props::{DefaultIgnorableCodePoint, VariationSelector};

/// Nothing is trimmed, since an envelope may have been sent under the id as it is.
pub(super) fn check(id: String) -> Result<String, String> {
    if id.trim().is_empty() {
        return Err("the external id is empty".into());
    }
    let chars: Vec<_> = id.chars().collect();
    let Some((at, what)) = (0..chars.len()).find_map(|at| Some((at, flaw(&chars, at)?))) else {
        return Ok(id);
    };
    Err(format!(
        "the external id has {what} (U+{:04X}) as character {} of {}, so it would not match an id that looks \
         the same. Correct it; or, if an envelope may have been sent under it, send it unchanged with \
         `create(body.external_id(id).dedupe_on(DedupeOn::ExternalId))`",
        u32::from(chars[at]),
        at + 1,
        chars.len(),
    ))
}

fn flaw(chars: &[char], at: usize) -> Option<&'static str> {
    let (before, this, after) = (chars[..at].last().copied(), chars[at], chars.get(at + 1).copied());
    let is_inner = before.is_some() && after.is_some();
    // Persian, Mongolian, the Indic scripts and emoji need their joiners. Latin text does not.
    let is_beside_other_script =
        [before, after].into_iter().flatten().any(|it| it > '\u{24f}' && !is_unseen(it));
    Some(match this {
        '!'..='~' => return None,
        ' ' | '\u{3000}' if is_inner => return None,
        _ if before.is_some() && is_beside_other_script && is_joiner(this) => return None,
        ' ' => "a space",
        '\t' => "a tab",
        '\r' => "a carriage return",
        '\n' => "a line feed",
        '\u{a0}' => "a no-break space",
        '\u{200b}' => "a zero-width space",
        '\u{feff}' => "a byte order mark",
        _ if is_unseen(this) => "an invisible character",
        _ if composes(before?, this) => "a decomposed accent or letter",
        _ => return None,
    })
}

fn is_unseen(c: char) -> bool {
    c.is_whitespace() || c.is_control() || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

fn is_joiner(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}' | '\u{180e}')
        || CodePointSetData::new::<VariationSelector>().contains(c)
}

/// Whether Unicode has one character for the two.
fn composes(first: char, second: char) -> bool {
    ComposingNormalizerBorrowed::new_nfc().normalize_iter([first, second].into_iter()).count() == 1
}
