//! Unions: the tag picks the variant, or else the best fit does, and only that one is decoded.

use serde::Serialize;
use serde_json::{Value, json};

use super::fit::{Constant, DEPTH, Measure, Misfit};

/// Takes the name of the tag field, if any, and a row for each variant:
/// `[tag values] => visibility Label(Type),`. The rest is as for [`object`](super::object).
macro_rules! union {
    ($union:ident $about:literal by $tag:expr => { $($tags:expr => $visibility:ident $label:ident($ty:ty),)* }) => {
        impl $union {
            const VARIANTS: &[model::union::Variant<Self>] = &[$(model::union::Variant {
                tags: &$tags,
                misfit: <$ty as model::fit::Fit>::misfit,
                decode: |value| Some(Self::$label(model::deserialize::<$ty, _>(value).ok()?.into())),
            }),*];
        }

        impl model::Encode for $union {
            fn view(&self) -> model::View<'_> {
                model::View::of(match self {
                    $(Self::$label(inner) => model::union::tagged(inner, $tag, &$tags),)*
                    Self::Other(value) => value.clone(),
                })
            }
        }

        impl model::Decode for $union {
            const EXPECTED: &str = "any JSON";

            fn decode<'de, D_: serde::Deserializer<'de>>(
                deserializer: D_,
                into: model::Slot<'_, Self>,
            ) -> model::Rejected<D_::Error> {
                let value = serde::Deserialize::deserialize(deserializer)?;
                *into.value = model::union::decode(Self::VARIANTS, $tag, &value).or(Some(Self::Other(value)));
                Ok(None)
            }
        }

        model::serde_traits!($union);

        impl std::fmt::Debug for $union {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {
                    $(Self::$label(inner) => {
                        formatter.debug_tuple(stringify!($label)).field(&model::debug::$visibility(inner)).finish()
                    })*
                    // Nothing says which of its fields are secret.
                    Self::Other(_) => formatter.write_str("Other(..)"),
                }
            }
        }

        impl model::fit::Fit for $union {
            #[inline]
            fn misfit(value: &serde_json::Value, depth: u8) -> Option<model::fit::Misfit> {
                model::union::misfit(Self::VARIANTS, $tag, value, depth)
            }
        }

        model::json_schema!($union, $about, |generator| {
            model::schema::any_of(generator, &[$(model::schema::of::<$ty>),*])
        });
    };
}
pub(crate) use union;

pub(crate) struct Variant<U> {
    pub tags: &'static [Constant],
    pub misfit: Measure,
    pub decode: fn(&Value) -> Option<U>,
}

pub(crate) fn decode<U>(variants: &[Variant<U>], tag: Option<&str>, value: &Value) -> Option<U> {
    (choose(variants, tag, value, DEPTH)?.0.decode)(value)
}

/// The best fit among the variants that the tag allows; on a tie, the first.
fn choose<'a, U>(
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
    let Some(tag) = tag.and_then(|tag| value.get(tag)).filter(|tag| !tag.is_null()) else {
        return best(&|_| true);
    };
    let is_named = |variant: &Variant<U>| variant.tags.iter().any(|constant| constant.is(tag));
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

/// A variant's JSON, with the tag added if the variant has not set it.
///
/// A bare `3.0` keeps its fraction here, or it would read back as another variant, the integer.
pub(crate) fn tagged(inner: &impl Serialize, tag: Option<&str>, tags: &[Constant]) -> Value {
    let mut value = json!(inner);
    if let (Some(tag), Some(first), Some(fields)) = (tag, tags.first(), value.as_object_mut()) {
        fields.entry(tag).or_insert_with(|| first.to_json());
    }
    value
}
