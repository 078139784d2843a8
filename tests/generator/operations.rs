use crate::codegen::api::{Location, Payload, Style};
use crate::{first_operation, read, written};

#[test]
fn parameters_come_from_the_path_item_the_operation_and_the_template() {
    let api = read(
        "paths:
  /a/{undeclared}/b/{id}:
    parameters:
      - { name: id, in: path, schema: { type: integer } }
      - { name: limit, in: query, schema: { type: string } }
    get:
      parameters:
        - { name: limit, in: query, schema: { type: integer } }
        - { name: tags, in: query, explode: false, schema: { items: { type: string } } }
        - { $ref: '#/components/parameters/Trace' }
        - { name: IDEMPOTENCY-KEY, in: header }
        - { name: Authorization, in: header, required: true }
components:
  parameters:
    Trace: { name: X-Trace, in: header, schema: { type: boolean } }",
    );
    let operation = first_operation(&api);
    let parameters =
        operation.parameters.iter().map(|each| (&*each.name, each.location, written(&each.ty, &api)));
    let expected = [
        ("undeclared", Location::Path, "String"),
        ("id", Location::Path, "i64"),
        ("limit", Location::Query(Style::Exploded), "i64"),
        ("tags", Location::Query(Style::Joined(',')), "Vec<String>"),
        ("X-Trace", Location::Header, "bool"),
    ];
    assert_eq!(
        parameters.collect::<Vec<_>>(),
        expected.map(|(name, place, ty)| (name, place, ty.to_owned()))
    );
    assert!(operation.keyed);
}

#[test]
fn query_in_a_path_is_sent_as_a_constant() {
    let api = read("paths: { 'files?action=copy#second': { post: {} } }");
    let operation = first_operation(&api);
    let parameter = &operation.parameters[0];
    assert_eq!(
        (&*operation.path, &*parameter.name, parameter.constant.as_deref()),
        ("/files", "action", Some("copy"))
    );
}

#[test]
fn body_is_optional_only_if_the_document_says_so() {
    for (flag, is_required) in [("", true), ("required: true,", true), ("required: false,", false)] {
        let api = read(&format!(
            "paths: {{ /a: {{ post: {{ requestBody: {{ {flag} content: {{ text/plain: {{}} }} }} }} }} }}"
        ));
        assert_eq!(first_operation(&api).body.as_ref().unwrap().required, is_required, "{flag}");
    }
}

#[test]
fn files_leave_a_multipart_bodys_struct_however_they_are_written() {
    let api = read(
        "paths: { /a: { post: { requestBody: { content: { multipart/form-data: {
           encoding: { bare: { contentType: image/png }, notes: { contentType: application/json } },
           schema: { properties: { notes: {}, bare: {}, old: { type: string, format: binary },
                                   new: { items: { type: string, contentMediaType: application/pdf } } } } } } } } } }",
    );
    let body = first_operation(&api).body.as_ref().unwrap();
    let files: Vec<_> = body.files().iter().map(|file| (&*file.name, file.many)).collect();
    assert_eq!(files, [("bare", false), ("old", false), ("new", true)]);
    let fields: Vec<_> = api.types.fields(body.ty().unwrap()).iter().map(|field| &field.name).collect();
    assert_eq!(fields, ["notes"]);
}

#[test]
fn only_empty_security_makes_a_call_public() {
    for (top, own, is_public) in [
        ("", "", false),
        ("", "security: []", true),
        ("security: []", "", true),
        ("security: []", "security: [{ key: [] }]", false),
        ("", "security: [{}]", true),
        ("", "security: [{}, { key: [] }]", false),
    ] {
        let api = read(&format!("{top}\npaths: {{ /a: {{ get: {{ {own} }} }} }}"));
        assert_eq!(first_operation(&api).public, is_public, "{top} / {own}");
    }
}

#[test]
fn base_url_is_the_first_absolute_server_or_none() {
    for (servers, expected) in [
        ("[]", None),
        ("[{ url: /v2 }]", None),
        ("[{ url: 'https://{tenant}.example.com' }]", None),
        ("[{ url: /v2 }, { url: 'https://example.com/v2' }]", Some("https://example.com/v2")),
        (
            "[{ url: 'http://localhost:{port}', variables: { port: { default: 80 } } }]",
            Some("http://localhost:80"),
        ),
    ] {
        let api = read(&format!("servers: {servers}\npaths: {{ /a: {{ get: {{}} }} }}"));
        assert_eq!(api.base_url.as_deref(), expected, "{servers}");
    }
}

#[test]
fn successful_responses_decide_the_responses_type() {
    let json = |kind| format!("{{ content: {{ application/json: {{ schema: {{ type: {kind} }} }} }} }}");
    let (number, flag) = (json("number"), json("boolean"));
    for (responses, expected) in [
        (format!("200: {number}, 201: {number}, 400: {flag}"), "f64"),
        (format!("2XX: {number}, default: {flag}"), "f64"),
        (format!("default: {flag}"), "bool"),
        (format!("200: {number}, 204: {{}}"), "Option<f64>"),
        (format!("200: {number}, 202: {flag}"), "GetAResponse"),
        (format!("204: {{}}, default: {flag}"), "Nothing"),
        ("201: { description: Default Response }".to_owned(), "Undescribed"),
        (format!("302: {{}}, default: {flag}"), "Download"),
        (
            "200: { content: { application/json: {}, image/*: { schema: { format: binary } } } }".to_owned(),
            "Download",
        ),
        ("200: { content: { text/plain: {} } }".to_owned(), "Text"),
        ("200: { content: { application/pdf: {}, application/zip: {} } }".to_owned(), "Download"),
        ("200: { content: { '*/*': { schema: { type: string, format: binary } } } }".to_owned(), "Download"),
        ("200: { content: { application/xml: {}, application/hal+json: {} } }".to_owned(), "Value"),
    ] {
        let api = read(&format!("paths: {{ /a: {{ get: {{ responses: {{ {responses} }} }} }} }}"));
        let payload: &Payload = &first_operation(&api).response.payload;
        assert_eq!(
            payload.ty().map_or(format!("{payload:?}"), |ty| written(ty, &api)),
            expected,
            "{responses}"
        );
    }
}

#[test]
fn extensions_carry_over_by_name_unless_the_document_has_its_own() {
    let mut api = read(
        "paths:
  /again: { post: { tags: [Envelope], operationId: envelopes.resend } }
  /check: { post: { tags: [Public], operationId: verify, x-repeatable: false } }
  /other: { post: { tags: [Others], operationId: resend } }",
    );
    api.inherit_extensions(&crate::codegen::generate("openapi/bona-fide.yaml".as_ref()).unwrap().api);
    let [resend, verify, other] = [0, 1, 2].map(|index| &api.resources[index].operations[0]);
    assert_eq!(resend.extensions.rate_limit_is_final, Some(true));
    assert_eq!(resend.about.evidence, None);
    assert_eq!(verify.extensions.repeatable, Some(false));
    assert_eq!(verify.extensions.limit_group.as_deref(), Some("verify"));
    assert_eq!(other.extensions.rate_limit_is_final, None);
}

#[test]
fn extensions_and_secrets_carry_over_by_route_whatever_the_names() {
    let response = "responses: { 200: { content: { application/json: { schema: { properties: { url: {}, name: {} } } } } } }";
    let mut api = read(&format!(
        "paths:
  /envelopes/:envelope/recipients/:who/resend: {{ post: {{ tags: [A], operationId: remind }} }}
  /envelopes/{{id}}/links: {{ post: {{ tags: [B], operationId: resendSigningLink }} }}
  /api/v1/public/verify: {{ post: {{ tags: [C] }} }}
  /v1/signing-links: {{ post: {{ tags: [D] }} }}
  /v1/signing-links/{{id}}: {{ get: {{ tags: [D], {response} }} }}"
    ));
    api.inherit_extensions(&crate::codegen::generate("openapi/bona-fide.yaml".as_ref()).unwrap().api);
    let last_of = |resource: usize| api.resources[resource].operations.last().unwrap();

    assert_eq!(
        [0, 1, 2].map(|at| last_of(at).extensions.rate_limit_is_final),
        [Some(true), Some(true), None]
    );
    assert_eq!((last_of(0).parameters.len(), last_of(2).extensions.repeatable), (2, Some(true)));
    let fields = api.types.fields(last_of(3).response.payload.ty().unwrap());
    assert_eq!(fields.iter().map(|field| field.secret).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn statuses_whose_schemas_differ_only_in_prose_share_a_type() {
    let response = |prose| {
        format!(
            "{{ content: {{ application/json: {{ schema: {{ title: {prose}, properties: {{ id: {{ description: {prose} }} }} }} }} }} }}"
        )
    };
    let api = read(&format!(
        "paths: {{ /a: {{ post: {{ responses: {{ 200: {}, 201: {} }} }} }} }}",
        response("Old"),
        response("New")
    ));
    assert!(matches!(first_operation(&api).response.payload, Payload::Json(_)));
}

#[test]
fn create_once_exists_where_every_variant_of_the_body_can_be_deduplicated() {
    for (shared, exists) in [("externalId: {}, dedupeOn: {}", true), ("externalId: {}", false)] {
        let api = read(&format!(
            "paths: {{ /envelopes: {{ post: {{ requestBody: {{ content: {{ application/json: {{ schema: {{ allOf: [
               {{ properties: {{ {shared} }} }},
               {{ oneOf: [{{ properties: {{ template: {{}} }} }}, {{ properties: {{ file: {{}} }} }}] }}] }} }} }} }} }} }} }}"
        ));
        assert_eq!(crate::codegen::emit::client(&api).unwrap().contains("fn create_once("), exists);
    }
}

#[test]
fn multipart_body_neither_hides_a_component_nor_takes_its_required_file() {
    for other_field in ["", "name: {}"] {
        let api = read(&format!(
            "paths: {{ /a: {{ post: {{ requestBody: {{ content: {{ multipart/form-data: {{
               schema: {{ allOf: [{{ $ref: '#/components/schemas/Up' }}] }} }} }} }} }} }} }}
components: {{ schemas: {{ Up: {{ required: [file], properties: {{ file: {{ type: string, format: binary }}, {other_field} }} }} }} }}"
        ));
        let code = crate::codegen::emit::client(&api).unwrap();
        assert!(code.contains("pub struct Up ") && code.matches("pub file:").count() == 1, "{code}");
    }
}

#[test]
fn dangling_schema_reference_fails_even_where_no_code_would_come_of_it() {
    let gone = "{ content: { application/json: { schema: { $ref: '#/components/schemas/Gone' } } } }";
    let message = crate::try_read(&format!("paths: {{ /a: {{ get: {{ responses: {{ 404: {gone} }} }} }} }}"))
        .unwrap_err();
    assert!(message.contains("responses/404") && message.contains("points at nothing"), "{message}");
}

#[test]
fn copies_of_an_inline_schema_are_one_type_named_after_their_resource() {
    let json = |schema: &str| format!("{{ content: {{ application/json: {{ schema: {schema} }} }} }}");
    let (deal, bare) = ("{ properties: { id: {}, a: {}, b: {} } }", "{ properties: { id: {} } }");
    let page = json(&format!("{{ properties: {{ data: {{ items: {deal} }} }} }}"));
    let (described, deal, bare) =
        (json(&deal.replacen('{', "{ description: Prose., ", 1)), json(deal), json(bare));
    let api = read(&format!(
        "paths:
  /drafts/{{id}}/send: {{ post: {{ responses: {{ 200: {described} }} }} }}
  /deals: {{ get: {{ responses: {{ 200: {page} }} }}, post: {{ requestBody: {bare}, responses: {{ 201: {deal} }} }} }}
  /files: {{ post: {{ responses: {{ 201: {bare} }} }} }}
  /events/{{id}}: {{ get: {{ responses: {{ 200: {bare} }} }} }}"
    ));
    let returned = api.operations().map(|(_, operation)| operation.response.payload.ty().unwrap());
    let returned: Vec<_> = returned
        .map(|ty| api.types.fields(ty).iter().find(|it| it.name == "data").map_or(ty, |it| &it.ty))
        .collect();
    assert_eq!(
        returned.iter().map(|ty| written(ty, &api)).collect::<Vec<_>>(),
        ["Deal", "Vec<Deal>", "Deal", "File", "Event"]
    );
    let code = crate::codegen::emit::client(&api).unwrap();
    assert!(
        code.contains("pub struct CreateDeal ")
            && code.contains("pub type CreateDealsResponse = types::Deal;")
    );
}

#[test]
fn scheme_other_than_bearer_is_a_warning() {
    let schemes = "key: { type: apiKey, in: header, name: X-Key }, basic: { type: http, scheme: basic },
                   token: { type: http, scheme: Bearer }, oauth: { type: oauth2 }";
    for (security, named) in [
        ("{ key: [] }", Some("`key`")),
        ("{ basic: [] }, {}", Some("`basic`")),
        ("{ token: [], key: [] }", Some("`key`")),
        ("{ key: [] }, { token: [] }", None),
        ("{ oauth: [] }", None),
    ] {
        let api = read(&format!(
            "paths: {{ /a: {{ get: {{ security: [{security}] }} }} }}\ncomponents: {{ securitySchemes: {{ {schemes} }} }}"
        ));
        let warnings = first_operation(&api).warnings.concat();
        assert!(named.map_or(warnings.is_empty(), |name| warnings.contains(name)), "{security}: {warnings}");
    }
}

#[test]
fn multipart_union_takes_its_file_as_an_upload_and_leaves_components_whole() {
    let api = read(
        "paths: { /a: { post: { requestBody: { content: { multipart/form-data: { schema: {
           oneOf: [{ $ref: '#/components/schemas/Up' }, { properties: { url: {} } }] } } } } } } }
components: { schemas: { Up: { required: [file], properties: { file: { type: string, format: binary }, name: {} } } } }",
    );
    let body = first_operation(&api).body.as_ref().unwrap();
    assert_eq!(
        body.files().iter().map(|file| (&*file.name, file.required)).collect::<Vec<_>>(),
        [("file", false)]
    );
    let variants = api.types.variants(body.ty().unwrap());
    assert_eq!(
        variants.iter().flat_map(|ty| api.types.fields(ty)).map(|it| &it.name).collect::<Vec<_>>(),
        ["name", "url"]
    );
    assert_eq!(crate::codegen::emit::client(&api).unwrap().matches("pub file:").count(), 1);
}
