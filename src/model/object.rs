//! What every generated struct has: `extra`, its JSON, a `Debug` that keeps secrets, a fit and a schema.

/// Takes a row for each field: `"name" "description" => presence visibility field: Type = [allowed values];`.
///
/// `presence` is a method of [`Fields`](super::Fields), and `visibility` a function of [`super::debug`].
/// The type is the one that is read, which converts into the declared one.
macro_rules! object {
    (
        $object:ident $about:literal {
            $($name:literal $description:literal =>
                $presence:ident $visibility:ident $field:ident: $ty:ty = $allowed:expr;)*
        }
        $($nulls:ident)?
    ) => {
        impl $object {
            /// Sets a field that the OpenAPI document lacks, or has wrong.
            ///
            /// It wins over a typed field of that name, so this is also how to send an explicit `null`.
            #[must_use]
            pub fn extra(mut self, name: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
                self.extra.insert(name.into(), value.into());
                self
            }
        }

        impl From<&$object> for $object {
            fn from(other: &Self) -> Self {
                Clone::clone(other)
            }
        }

        impl model::Encode for $object {
            fn view(&self) -> model::View<'_> {
                let fields = &[$(($name, model::object!(@get $presence self.$field).map(|it| it as _))),*];
                model::encode::object([$(&self.$nulls,)? &model::Nulls::default()][0], fields, &self.extra)
            }
        }

        impl model::Decode for $object {
            const EXPECTED: &str = concat!("an object (", stringify!($object), ")");

            // The underscores keep clear of the names in a document.
            fn from_fields<'de, A_: serde::de::MapAccess<'de>>(
                mut fields: model::Fields<'de, A_>,
            ) -> model::Decoded<Self, A_::Error> {
                $(let mut $field: Option<$ty> = None;)*
                while let Some(name) = fields.next_name()? {
                    match &*name {
                        $($name => model::object!(@read $presence fields $object $name $field)?,)*
                        _ => fields.unknown(name)?,
                    }
                }
                let is_incomplete = false $(|| model::object!(@is_required $presence) && $field.is_none())*;
                if is_incomplete && fields.on == model::OnMismatch::Keep {
                    let read = &[$(($name, $field.as_ref().map(|it| it as _))),*];
                    return Ok(Err(serde_json::json!(model::encode::object(&fields.nulls, read, &fields.extra))));
                }
                Ok(Ok(Self {
                    $($field: model::object!(@finish $presence $field $name),)*
                    extra: fields.extra,
                    $($nulls: fields.nulls,)?
                }))
            }
        }

        model::serde_traits!($object);

        impl std::fmt::Debug for $object {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let fields = [$((stringify!($field), model::debug::$visibility(&self.$field))),*];
                model::debug::object(formatter, stringify!($object), &fields, &self.extra)
            }
        }

        impl model::fit::Fit for $object {
            #[inline]
            fn misfit(value: &serde_json::Value, depth: u8) -> Option<model::fit::Misfit> {
                model::fit::object(value, depth, &[$(model::fit::Field {
                    name: $name,
                    required: model::object!(@is_required $presence),
                    allowed: &$allowed,
                    misfit: <$ty as model::fit::Fit>::misfit,
                }),*])
            }
        }

        model::json_schema!($object, $about, |generator| model::schema::object(generator, &[$((
            $name,
            $description,
            model::object!(@is_required $presence),
            model::schema::of::<$ty>,
        )),*]));
    };
    (@get required $value:expr) => { Some(&$value) };
    (@get $other:ident $value:expr) => { $value.as_ref() };
    (@read required $fields:ident $object:ident $name:literal $field:ident) => {
        $fields.required($name, &mut $field)
    };
    (@read $other:ident $fields:ident $object:ident $name:literal $field:ident) => {
        $fields.$other(stringify!($object), $name, &mut $field)
    };
    (@finish required $field:ident $name:literal) => {
        Into::into($field.ok_or_else(|| serde::de::Error::missing_field($name))?)
    };
    (@finish $other:ident $field:ident $name:literal) => { $field.map(Into::into) };
    (@is_required required) => { true };
    (@is_required $other:ident) => { false };
}
pub(crate) use object;
