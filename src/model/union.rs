//! Unions: the tag picks the variant, or else the best fit does, and only that one is decoded.

use serde::ser::{Error, Serialize, Serializer};
use serde_json::Value;

use super::fit::{Measure, Misfit};

/// Takes the name of the tag member, if any, and a row for each variant: `["tag value"] => Label(Type),`.
macro_rules! union {
    ($union:ident by $tag:expr => { $([$($value:literal),*] => $label:ident($ty:ty),)* }) => {
        impl $union {
            const VARIANTS: &[$crate::model::union::Variant<Self>] = &[$($crate::model::union::Variant {
                tags: &[$($value),*],
                misfit: <$ty as $crate::model::fit::Fit>::misfit,
                decode: |value| serde::Deserialize::deserialize(value).map(Self::$label),
            }),*];
        }

        impl<'de> serde::Deserialize<'de> for $union {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = serde::Deserialize::deserialize(deserializer)?;
                match $crate::model::union::choose(Self::VARIANTS, $tag, &value, $crate::model::fit::DEPTH) {
                    Some((variant, _)) => (variant.decode)(&value).map_err(serde::de::Error::custom),
                    None => Ok(Self::Other(value)),
                }
            }
        }

        impl serde::Serialize for $union {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$label(inner) => $crate::model::union::write(serializer, inner, $tag, &[$($value),*]),)*
                    Self::Other(value) => $crate::model::union::write(serializer, value, None, &[]),
                }
            }
        }

        impl std::fmt::Debug for $union {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {
                    $(Self::$label(inner) => formatter.debug_tuple(stringify!($label)).field(inner).finish(),)*
                    // Nothing says which of its members are secret.
                    Self::Other(_) => formatter.write_str("Other(..)"),
                }
            }
        }

        impl $crate::model::fit::Fit for $union {
            #[inline]
            fn misfit(value: &serde_json::Value, depth: u8) -> Option<$crate::model::fit::Misfit> {
                $crate::model::union::misfit(Self::VARIANTS, $tag, value, depth)
            }
        }
    };
}
pub(crate) use union;

pub(crate) struct Variant<U> {
    pub tags: &'static [&'static str],
    pub misfit: Measure,
    pub decode: fn(&Value) -> serde_json::Result<U>,
}

/// The best fit among the variants that the tag allows; on a tie, the first.
pub(crate) fn choose<'a, U>(
    variants: &'a [Variant<U>],
    tag: Option<&str>,
    value: &Value,
    depth: u8,
) -> Option<(&'a Variant<U>, Misfit)> {
    let best = |is_allowed: &dyn Fn(&Variant<U>) -> bool| {
        let allowed = variants.iter().filter(|variant| is_allowed(variant));
        allowed
            .filter_map(|variant| Some((variant, (variant.misfit)(value, depth)?)))
            .min_by_key(|(_, misfit)| *misfit)
    };
    let Some(tag) = tag.and_then(|tag| value.get(tag)?.as_str()) else { return best(&|_| true) };
    let is_named = |variant: &Variant<U>| variant.tags.contains(&tag);
    let mut named = variants.iter().filter(|variant| is_named(variant));
    match (named.next(), named.next()) {
        (Some(only), None) => Some((only, Misfit::NONE)),
        (Some(_), Some(_)) => best(&is_named),
        (None, _) => best(&|variant| variant.tags.is_empty()),
    }
}

pub(crate) fn misfit<U>(
    variants: &[Variant<U>],
    tag: Option<&str>,
    value: &Value,
    depth: u8,
) -> Option<Misfit> {
    let Some(depth) = depth.checked_sub(1) else { return Some(Misfit::LOOSE) };
    choose(variants, tag, value, depth).map(|(_, misfit)| misfit)
}

/// Adds the tag if the variant has not set it, and sorts the members.
pub(crate) fn write<S: Serializer>(
    serializer: S,
    inner: &impl Serialize,
    tag: Option<&str>,
    tags: &[&str],
) -> Result<S::Ok, S::Error> {
    let mut value = serde_json::to_value(inner).map_err(S::Error::custom)?;
    if let (Some(tag), Some(first), Some(members)) = (tag, tags.first(), value.as_object_mut()) {
        members.entry(tag).or_insert_with(|| (*first).into());
    }
    value.sort_all_objects();
    value.serialize(serializer)
}
