use std::fs;

use syn::{ImplItem, Item, ItemImpl, Type, Visibility};

use crate::{codegen, read};

/// `resource.method` for each `(method, path, tag, operationId)`, where an empty string is absent.
fn names(operations: &[(&str, &str, &str, &str)]) -> Vec<String> {
    let mut paths = serde_json::json!({});
    for (method, path, tag, id) in operations {
        let response =
            serde_json::json!({ "content": { "application/json": { "schema": { "type": "array" } } } });
        let operation = &mut paths[path][method];
        operation["responses"]["200"] = response;
        operation["tags"] = Vec::from_iter((!tag.is_empty()).then_some(*tag)).into();
        operation["operationId"] = (!id.is_empty()).then_some(*id).into();
    }
    let api = read(&format!("paths: {paths}"));
    let name = |(method, path, ..): &(&str, &str, &str, &str)| {
        api.resources.iter().find_map(|resource| {
            let mut operations = resource.operations.iter();
            let found = operations.find(|each| each.path == *path && each.method == method.to_uppercase())?;
            Some(format!("{}.{}", resource.name, found.name))
        })
    };
    operations.iter().filter_map(name).collect()
}

#[test]
fn every_style_of_id_gives_the_same_name() {
    for id in [
        "createEnvelope",
        "envelopes.create",
        "envelopes/create",
        "create-envelope",
        "Envelopes_Create",
        "Envelopes_CreateEnvelope",
        "envelopeCreate",
        "EnvelopesController_create",
        "createEnvelopeUsingPOST_1",
        "create_envelope_v1_envelopes_post",
        "post-v1-envelopes",
        "post_envelope",
        "postV1Envelopes",
        "v1.envelopes.create",
        "create",
        "",
    ] {
        assert_eq!(names(&[("post", "/v1/envelopes", "Envelopes", id)]), ["envelopes.create"], "{id}");
    }
}

#[test]
fn route_names_an_operation_with_no_id_and_no_tag() {
    let names = names(&[
        ("get", "/api/v2/boxes", "", ""),
        ("get", "/api/v2/boxes/{id}", "", ""),
        ("patch", "/api/v2/boxes/{id}", "", ""),
        ("delete", "/api/v2/boxes/{id}", "", ""),
        ("post", "/api/v2/boxes/{id}/seal", "", ""),
        ("post", "/api/v2/boxes/{id}/labels", "", ""),
        ("get", "/", "", ""),
    ]);
    let expected = "boxes.list boxes.get boxes.update boxes.delete boxes.seal boxes.create_labels api.get";
    assert_eq!(names.join(" "), expected);
}

#[test]
fn id_that_only_spells_the_route_gives_the_routes_name() {
    let names = names(&[
        ("get", "/v1/envelopes", "Envelopes", "getV1Envelopes"),
        ("get", "/v1/envelopes/{id}", "Envelopes", "getV1EnvelopesById"),
        ("post", "/v1/envelopes/{id}/void", "Envelopes", "postV1EnvelopesByIdVoid"),
    ]);
    assert_eq!(names, ["envelopes.list", "envelopes.get", "envelopes.void"]);
}

#[test]
fn noun_is_removed_only_where_the_name_still_reads() {
    for (tag, id, expected) in [
        ("Signature Request", "signatureRequestSend", "signature_request.send"),
        ("Acme Companies", "deleteCompany", "acme_companies.delete"),
        ("Teams", "addUserToTeam", "teams.add_user_to_team"),
        ("Team", "teamSubTeams", "team.sub_teams"),
        ("Login", "login", "login.login"),
        ("eSign (beta)", "getESignURLs", "esign.get_urls"),
        ("Pools", "get_pools", "pools.list"),
    ] {
        assert_eq!(names(&[("get", "/x", tag, id)]), [expected]);
    }
}

#[test]
fn repeated_ids_get_different_names() {
    let names = names(&[
        ("get", "/pets/{id}", "Pets", "fetch"),
        ("get", "/pets/{id}/toys", "Pets", "fetch"),
        ("patch", "/a", "Pets", "patchPets"),
        ("patch", "/b", "Pets", "patchPet"),
    ]);
    assert_eq!(names, ["pets.fetch", "pets.list_toys", "pets.patch_pets", "pets.patch"]);
}

#[test]
fn keywords_and_the_clients_own_names_are_avoided() {
    let names = names(&[
        ("post", "/a", "Type", "move"),
        ("post", "/b", "Request", "clone"),
        ("post", "/c", "2FA", "3ds"),
    ]);
    assert_eq!(names, ["type_.move_", "request_api.clone_one", "n2fa.n3ds"]);
}

#[test]
fn bundled_document_has_the_documented_calls() {
    let api = codegen::generate("openapi/bona-fide.yaml".as_ref()).unwrap().api;
    let calls = api.resources.iter().map(|resource| {
        let methods: Vec<_> = resource.operations.iter().map(|operation| operation.name.as_str()).collect();
        format!("{}: {}", resource.name, methods.join(" "))
    });
    let expected = [
        "envelopes: create list get download void resend create_session",
        "files: upload",
        "templates: create list get publish",
        "signing_links: create list",
        "webhook_endpoints: create list",
        "events: list get redeliver",
        "public: verify anchors well_known",
        "sso: discover",
    ];
    assert_eq!(calls.collect::<Vec<_>>(), expected);
    assert!(api.untyped.is_empty());
}

/// The names of the methods that the hand-written code gives `owner`.
fn own_methods(owner: &str) -> Vec<String> {
    let files = ["src/call", "src/client"].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let sources = files.filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok());
    let mut names = Vec::new();
    for item in sources.flat_map(|source| syn::parse_file(&source).unwrap().items) {
        let Item::Impl(block @ ItemImpl { trait_: None, .. }) = item else { continue };
        if matches!(&*block.self_ty, Type::Path(ty) if ty.path.segments[0].ident == owner) {
            names.extend(block.items.iter().filter_map(|item| match item {
                // A generated method could collide with a private one, whose name must not decide a public one's.
                ImplItem::Fn(method) if !matches!(method.vis, Visibility::Public(_)) => {
                    panic!("make `{owner}::{}` a free function", method.sig.ident)
                }
                ImplItem::Fn(method) => Some(method.sig.ident.to_string()),
                _ => None,
            }));
        }
    }
    assert!(!names.is_empty());
    names
}

#[test]
fn no_tag_or_parameter_can_take_the_name_of_one_of_the_engines_methods() {
    for name in own_methods("Client") {
        assert_eq!(names(&[("get", "/a", &name, "fetch")]), [format!("{name}_api.fetch")]);
    }
    for name in own_methods("Call") {
        let api =
            read(&format!("paths: {{ /a: {{ get: {{ parameters: [{{ name: {name}, in: query }}] }} }} }}"));
        assert!(
            codegen::emit::client(&api).unwrap().contains(&format!("pub fn {name}_param(")),
            "add `{name}` to CALL_METHODS"
        );
    }
}

#[test]
fn versions_and_parents_stay_out_of_a_methods_name() {
    let names = names(&[
        ("post", "/v1/offers", "Offers", "OffersControllerV1_create"),
        ("get", "/v1/offers", "Offers", "OffersController_2026_01_01_findAll"),
        ("post", "/v1/offers/{id}/signers", "Signer", "post-offers-id-signers"),
        ("get", "/v1/offers/{id}/signers", "Signer", "get-offers-offerId-signers"),
        ("get", "/v1/offers/{id}/signers/{signer}", "Signer", ""),
    ]);
    assert_eq!(names, ["offers.create", "offers.find_all", "signer.create", "signer.list", "signer.get"]);
}
