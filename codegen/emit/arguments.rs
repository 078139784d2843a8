//! What the caller gives a method, and how each piece is written into the draft.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::input::Input;
use super::{ident, prose, rust_type};
use crate::codegen::api::{Body, Encoding, FilePart, Location, Next, Operation, Parameter, Style};
use crate::codegen::names::{Namespace, snake};
use crate::codegen::schema::{About, Shape, Types};

/// One of the methods that an operation gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    Plain,
    /// Deduplicated by the caller's own id.
    Once,
    /// `Once` for each row of a batch.
    Many,
    /// With the multipart body in place of the JSON one.
    WithFiles,
}

impl Variation {
    pub fn all_of(operation: &Operation) -> impl Iterator<Item = Self> {
        let (dedupes, with_files) = (operation.dedupe.is_some(), operation.body_with_files.is_some());
        let all = [
            (Self::Plain, true),
            (Self::Once, dedupes),
            (Self::Many, dedupes),
            (Self::WithFiles, with_files),
        ];
        all.into_iter().filter_map(|(variation, applies)| applies.then_some(variation))
    }

    pub fn name(self, operation: &Operation, taken: &mut Namespace) -> String {
        let stem = operation.name.trim_end_matches('_');
        match self {
            Self::Plain => operation.name.clone(),
            Self::Once => taken.claim(format!("{stem}_once")),
            Self::Many => taken.claim(format!("{stem}_many")),
            Self::WithFiles => taken.claim(format!("{stem}_with_files")),
        }
    }
}

/// The public methods that `Call` has already, or gets from a trait.
const CALL_METHODS: &[&str] = &[
    "attempt_timeout",
    "auto_external_id",
    "auto_key",
    "bytes",
    "clone",
    "deadline",
    "decode",
    "header",
    "idempotency_key",
    "into",
    "into_future",
    "items",
    "json",
    "max_response_size",
    "on_progress",
    "pages",
    "path",
    "poll",
    "poll_until",
    "query",
    "retry",
    "save_to",
    "stream",
    "without_api_key",
];

pub struct Argument {
    pub name: Ident,
    pub accepts: TokenStream,
    /// The type parameters that `accepts` needs.
    pub generics: TokenStream,
    /// The statement that writes it into `draft`.
    pub write: TokenStream,
    pub about: About,
    /// What it is, for when the document does not say.
    pub role: String,
}

pub struct Arguments {
    /// The method's own.
    pub required: Vec<Argument>,
    /// The call's setters, each of which takes a `value`.
    pub optional: Vec<Argument>,
    /// In a batch, the body: each row brings one, which `write` takes with the row's `external_id`.
    pub row: Option<Argument>,
    /// Statements that need nothing from the caller.
    pub constants: Vec<TokenStream>,
    required_names: Namespace,
    optional_names: Namespace,
}

impl Arguments {
    pub fn of(operation: &Operation, variation: Variation, label: &str, types: &Types) -> Self {
        let mut arguments = Self {
            required: Vec::new(),
            optional: Vec::new(),
            row: None,
            constants: Vec::new(),
            required_names: Namespace::reserving(
                if variation == Variation::Many { &["draft", "rows"] } else { &["draft"] },
                "_param",
            ),
            optional_names: Namespace::reserving(CALL_METHODS, "_param"),
        };
        for parameter in &operation.parameters {
            match operation.paging.as_ref().map(|paging| &paging.next) {
                Some(Next::Cursor { parameter: cursor, .. } | Next::LastId { parameter: cursor })
                    if *cursor == parameter.name
                        && !parameter.required
                        && types.is_textual(&parameter.ty) =>
                {
                    arguments.add_cursor(parameter, types)
                }
                _ => arguments.add_parameter(parameter, types),
            }
        }
        if variation == Variation::Once {
            let role = "Your own id for this very document, and not for its recipient. It must not be empty."
                .to_owned();
            arguments.add("external_id", true, &About::default(), role, |id| {
                (quote!(impl std::fmt::Display), quote!(draft.once(#label, #id.to_string());))
            });
        }
        let body =
            if variation == Variation::WithFiles { &operation.body_with_files } else { &operation.body };
        if let Some(body) = body {
            arguments.add_body(
                body,
                body.required || matches!(variation, Variation::Once | Variation::Many),
                types,
            );
            // A lone file is the point of the call if nothing else is in the body, or JSON would do without it.
            let is_the_point =
                body.files().len() == 1 && (body.ty().is_none() || variation == Variation::WithFiles);
            for file in body.files() {
                arguments.add_file(file, file.required || is_the_point);
            }
        }
        if variation == Variation::Many {
            arguments.optional.clear();
            let once = quote!(draft.once(#label, external_id););
            arguments.row = arguments
                .required
                .pop()
                .map(|body| Argument { write: [once, body.write].into_iter().collect(), ..body });
        }
        arguments
    }

    /// `code` gives, for the variable that will hold the argument, what it accepts and how it is written.
    fn add(
        &mut self,
        name: &str,
        required: bool,
        about: &About,
        role: String,
        code: impl FnOnce(&Ident) -> (TokenStream, TokenStream),
    ) {
        let (names, arguments) = match required {
            true => (&mut self.required_names, &mut self.required),
            false => (&mut self.optional_names, &mut self.optional),
        };
        let name = ident(&names.claim(snake(name)));
        let (accepts, write) = code(&if required { name.clone() } else { ident("value") });
        arguments.push(Argument { name, accepts, generics: quote!(), write, about: about.clone(), role });
    }

    fn add_parameter(&mut self, parameter: &Parameter, types: &Types) {
        let Parameter { name, location, about, ty, required, constant, .. } = parameter;
        let write = |value: TokenStream| match location {
            Location::Path => quote!(draft.segment(#name, &#value);),
            Location::Query(style) => quote!(draft.set_query(#name, &#value, #style);),
            Location::Header => quote!(draft.set_header(#name, &#value);),
        };
        if let Some(constant) = constant {
            return self.constants.push(write(quote!(#constant)));
        }
        let kind = if *location == Location::Header { "header" } else { "parameter" };
        self.add(name, *required, about, format!("The {} {kind}.", prose::code(name)), |variable| {
            let Input { accepts, value } = Input::new(variable, ty, types);
            (accepts, write(value))
        });
    }

    /// A saved cursor is an `Option`, so its setter takes one too.
    fn add_cursor(&mut self, Parameter { name, about, ty, .. }: &Parameter, types: &Types) {
        let ty = rust_type(ty, types);
        self.add(name, false, about, format!("The {} parameter.", prose::code(name)), |variable| {
            let write = quote!(draft.set_query(#name, &#variable.into_option(), Style::Exploded););
            (quote!(impl crate::IntoOption<#ty, Form>), write)
        });
        self.optional.last_mut().into_iter().for_each(|setter| setter.generics = quote!(<Form>));
    }

    fn add_body(&mut self, body: &Body, required: bool, types: &Types) {
        let media = &body.media_type;
        let accepts = match (&body.encoding, body.ty()) {
            (_, Some(ty)) => rust_type(ty, types),
            (Encoding::Text, _) => quote!(impl Into<String>),
            (Encoding::Binary, _) => quote!(Upload),
            _ => return,
        };
        let styles = body.styles.iter().map(|(name, style)| quote!((#name, #style)));
        let is_struct = |ty| matches!(types.shape(ty), Some(Shape::Struct(_)));
        self.add("body", required, &About::default(), "What to send.".to_owned(), |variable| {
            let write = match &body.encoding {
                Encoding::Json(ty) if is_struct(ty) => quote!(draft.json(#media, &#variable);),
                Encoding::Json(_) => quote!(draft.any_json(#media, &#variable);),
                Encoding::Form(_) => quote!(draft.form(&#variable, &[#(#styles),*]);),
                Encoding::Multipart { .. } => quote!(draft.fields(&#variable, &[#(#styles),*]);),
                Encoding::Text => quote!(draft.text(#media, #variable.into());),
                Encoding::Binary => quote!(draft.binary(#media, #variable);),
            };
            (accepts, write)
        });
    }

    fn add_file(&mut self, FilePart { name, about, many, .. }: &FilePart, required: bool) {
        self.add(name, required, about, format!("The {} part.", prose::code(name)), |variable| match many {
            true => (
                quote!(impl IntoIterator<Item = Upload>),
                quote!(for upload in #variable { draft.file(#name, upload); }),
            ),
            false => (quote!(Upload), quote!(draft.file(#name, #variable);)),
        });
    }
}

impl ToTokens for Style {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Exploded => quote!(Style::Exploded),
            Self::Joined(separator) => quote!(Style::Joined(#separator)),
            Self::DeepObject => quote!(Style::DeepObject),
            Self::Json => quote!(Style::Json),
        });
    }
}
