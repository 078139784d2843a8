//! A resource's methods. Each writes its arguments into a draft, and hands that to the engine.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::input::Input;
use super::{ident, prose, rust_type};
use crate::codegen::api::{Body, Encoding, FilePart, Location, Operation, Parameter, Payload, Style};
use crate::codegen::names::{Namespace, snake};
use crate::codegen::schema::{About, Shape, Ty, Types};

/// What `Call` has already, or gets from a trait.
const CALL_METHODS: &[&str] = &[
    "attempt_timeout",
    "auto_key",
    "bytes",
    "clone",
    "deadline",
    "decode",
    "download",
    "header",
    "idempotency_key",
    "into",
    "into_future",
    "items",
    "json",
    "max_response_size",
    "new",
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

/// One of the methods that an operation gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    Plain,
    /// Deduplicated by the caller's own id.
    Once,
    /// With the multipart body in place of the JSON one.
    WithFiles,
}

impl Variation {
    pub fn all_of(operation: &Operation, types: &Types) -> impl Iterator<Item = Self> {
        let fields = match operation.body.as_ref().map(|body| &body.encoding) {
            Some(Encoding::Json(ty)) => types.fields(ty),
            _ => &[],
        };
        let dedupes =
            ["externalId", "dedupeOn"].iter().all(|name| fields.iter().any(|field| field.name == *name));
        let with_files = operation.body_with_files.is_some();
        [Some(Self::Plain), dedupes.then_some(Self::Once), with_files.then_some(Self::WithFiles)]
            .into_iter()
            .flatten()
    }

    pub fn name(self, operation: &Operation, taken: &mut Namespace) -> String {
        let stem = operation.name.trim_end_matches('_');
        match self {
            Self::Plain => operation.name.clone(),
            Self::Once => taken.claim(format!("{stem}_once")),
            Self::WithFiles => taken.claim(format!("{stem}_with_files")),
        }
    }
}

/// Something that the caller gives: as an argument if it is required, else through a setter.
struct Argument {
    name: Ident,
    accepts: TokenStream,
    /// The statement that writes it into `draft`.
    write: TokenStream,
    about: About,
    /// What it is, for when the document does not say.
    role: String,
}

pub struct Method<'a> {
    operation: &'a Operation,
    variation: Variation,
    types: &'a Types,
    required: Vec<Argument>,
    optional: Vec<Argument>,
    /// Statements that need nothing from the caller.
    constants: Vec<TokenStream>,
    required_names: Namespace,
    optional_names: Namespace,
}

impl<'a> Method<'a> {
    pub fn new(operation: &'a Operation, variation: Variation, types: &'a Types) -> Self {
        let mut method = Self {
            operation,
            variation,
            types,
            required: Vec::new(),
            optional: Vec::new(),
            constants: Vec::new(),
            required_names: Namespace::reserving(&["draft"], "_param"),
            optional_names: Namespace::reserving(CALL_METHODS, "_param"),
        };
        operation.parameters.iter().for_each(|parameter| method.add_parameter(parameter));
        if variation == Variation::Once {
            let role = "Your own id for what is created. It must not be empty.".to_owned();
            method.add("external_id", true, About::default(), role, |name| {
                (quote!(impl Into<String>), quote!(draft.once(#name.into());))
            });
        }
        let body =
            if variation == Variation::WithFiles { &operation.body_with_files } else { &operation.body };
        body.iter().for_each(|body| method.add_body(body));
        method
    }

    /// `code` gives, for the argument's final name, what it accepts and how it is written.
    fn add(
        &mut self,
        name: &str,
        required: bool,
        about: About,
        role: String,
        code: impl FnOnce(&Ident) -> (TokenStream, TokenStream),
    ) {
        let (names, arguments) = match required {
            true => (&mut self.required_names, &mut self.required),
            false => (&mut self.optional_names, &mut self.optional),
        };
        let name = ident(&names.claim(snake(name)));
        let (accepts, write) = code(&if required { name.clone() } else { ident("value") });
        arguments.push(Argument { name, accepts, write, about, role });
    }

    fn add_parameter(&mut self, parameter: &Parameter) {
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
        let types = self.types;
        self.add(name, *required, about.clone(), format!("The {} {kind}.", prose::code(name)), |argument| {
            let Input { accepts, value } = Input::new(argument, ty, types);
            (accepts, write(value))
        });
    }

    fn add_body(&mut self, body: &Body) {
        let media = &body.media_type;
        let is_struct = |ty| matches!(self.types.shape(ty), Some(Shape::Struct(_)));
        let typed = body.ty().map(|ty| rust_type(ty, self.types));
        let (accepts, call) = match &body.encoding {
            Encoding::Json(ty) if is_struct(ty) => (typed, quote!(json)),
            Encoding::Json(_) => (typed, quote!(any_json)),
            Encoding::Form(..) | Encoding::Multipart { .. } => (typed, quote!()),
            Encoding::Text => (Some(quote!(impl Into<String>)), quote!()),
            Encoding::Binary => (Some(quote!(Upload)), quote!()),
        };
        if let Some(accepts) = accepts {
            self.add("body", true, About::default(), String::new(), |name| {
                let write = match &body.encoding {
                    Encoding::Json(_) => quote!(draft.#call(#media, &#name);),
                    Encoding::Form(_, style) => quote!(draft.form(&#name, #style);),
                    Encoding::Multipart { .. } => quote!(draft.fields(&#name);),
                    Encoding::Text => quote!(draft.text(#media, #name.into());),
                    Encoding::Binary => quote!(draft.binary(#media, #name);),
                };
                (accepts, write)
            });
        }

        // A lone file is the point of the call if nothing else is in the body, or JSON would do without it.
        let is_the_point =
            body.files().len() == 1 && (body.ty().is_none() || self.variation == Variation::WithFiles);
        for FilePart { name, about, required, many } in body.files() {
            let role = format!("The {} part.", prose::code(name));
            self.add(name, *required || is_the_point, about.clone(), role, |argument| match many {
                true => (
                    quote!(impl IntoIterator<Item = Upload>),
                    quote!(for upload in #argument { draft.file(#name, upload); }),
                ),
                false => (quote!(Upload), quote!(draft.file(#name, #argument);)),
            });
        }
    }

    pub fn needs_marker(&self) -> bool {
        !self.optional.is_empty() || self.operation.paging.is_some()
    }

    pub fn define(&self, name: &Ident, facts: &Ident, marker: Option<&Ident>) -> TokenStream {
        let docs = self.docs();
        let arguments = self.required.iter().map(|Argument { name, accepts, .. }| quote!(#name: #accepts));
        let writes: Vec<_> =
            self.constants.iter().chain(self.required.iter().map(|argument| &argument.write)).collect();
        let mutable = (!writes.is_empty()).then(|| quote!(mut));
        let (output, call) = self.answer();
        let marker = marker.iter();
        quote! {
            #docs
            pub fn #name(&self, #(#arguments),*) -> Call<#output #(, resources::#marker)*> {
                let #mutable draft = Draft::new(&#facts);
                #(#writes)*
                #call
            }
        }
    }

    /// The type of the answer, and the expression that makes the call.
    fn answer(&self) -> (TokenStream, TokenStream) {
        let (output, read) = match &self.operation.answer.payload {
            Payload::Download => return (quote!(bytes::Bytes), quote!(Call::download(&self.client, draft))),
            Payload::Nothing => (quote!(()), quote!(read::nothing)),
            Payload::Text => (quote!(String), quote!(read::text)),
            Payload::Json(ty) => (rust_type(ty, self.types), quote!(read::json)),
            Payload::ByStatus { union, optional } => by_status(union, *optional, self.types),
        };
        (output, quote!(Call::new(&self.client, draft, #read)))
    }

    pub fn setters(&self, marker: &Ident) -> TokenStream {
        let setters = self.optional.iter().map(|Argument { name, accepts, write, about, role }| {
            let docs = prose::about(about, role);
            quote! {
                #docs
                pub fn #name(mut self, value: #accepts) -> Self {
                    let draft = &mut self.draft;
                    #write
                    self
                }
            }
        });
        quote!(impl<T> Call<T, resources::#marker> { #(#setters)* })
    }

    fn docs(&self) -> TokenStream {
        let Operation { summary, about, method, path, .. } = self.operation;
        let notes = [
            (
                self.variation == Variation::Once,
                "Sets `externalId` and `dedupeOn` over whatever the body has, so that running this again, on any day and under any key, creates nothing new.",
            ),
            (self.variation == Variation::WithFiles, "Sends the body as a multipart form, with its files."),
            (
                self.operation.keyed,
                "It gets an `Idempotency-Key`, so a retry cannot be taken for a new request.",
            ),
            (self.operation.public, "It is public, and is sent without the API key."),
            (
                self.operation.paging.is_some(),
                "Awaiting it gives one page. [`items`](Call::items) and [`pages`](Call::pages) go through all of them.",
            ),
            (
                self.operation.has_own_server,
                "The document gives it a server of its own. Call it on a client with that base URL.",
            ),
        ];
        let notes: Vec<_> = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note).collect();
        let described = self.required.iter().filter(|argument| !argument.role.is_empty());
        let arguments = described.map(|Argument { name, about, role, .. }| {
            let text = prose::markdown(
                &about
                    .description
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .replace("```", "'''")
                    .replace("~~~", "'''"),
            );
            let text = if text.is_empty() { role.clone() } else { text };
            format!(
                "- `{name}`: {}",
                [text].into_iter().chain(prose::remarks(about)).collect::<Vec<_>>().join(" ")
            )
        });
        let optional = self
            .optional
            .iter()
            .map(|argument| format!("`{}`", argument.name))
            .collect::<Vec<_>>()
            .join(", ");
        let paragraphs = [
            prose::markdown(summary),
            prose::code(&format!("{method} {path}")),
            if about.description == *summary { String::new() } else { prose::markdown(&about.description) },
            notes.join(" "),
            arguments.collect::<Vec<_>>().join("\n"),
            if optional.is_empty() {
                optional
            } else {
                format!("Optional, as setters on the call: {optional}.")
            },
        ];
        prose::paragraphs(paragraphs.into_iter().chain(prose::remarks(about)))
    }
}

/// The type and the reader of an answer whose status picks its variant.
fn by_status(union: &Ty, optional: bool, types: &Types) -> (TokenStream, TokenStream) {
    let name = rust_type(union, types);
    let variants = if let Some(Shape::Union(union)) = types.shape(union) { &union.variants[..] } else { &[] };
    let arms = variants.iter().flat_map(|variant| {
        let (label, statuses) =
            (ident(&variant.label), variant.tags.iter().filter_map(|tag| tag.parse::<u16>().ok()));
        let wrap = if optional {
            quote!(|value: Option<_>| value.map(#name::#label))
        } else {
            quote!(#name::#label)
        };
        statuses.map(move |status| quote!(#status => read::json(status, body).map(#wrap),))
    });
    let read = quote!(|status, body| match status.as_u16() { #(#arms)* _ => read::json(status, body) });
    (if optional { quote!(Option<#name>) } else { name.clone() }, read)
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
