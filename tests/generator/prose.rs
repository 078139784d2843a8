use crate::codegen::emit::prose::markdown;

#[test]
fn code_in_a_description_never_becomes_a_doctest() {
    for (given, expected) in [
        ("```\nlet x\n```", "```text\nlet x\n```"),
        ("~~~rust\n  indented\n~~~", "```text\n  indented\n```"),
        ("```json\nnever closed", "```text\nnever closed\n```"),
        ("Text.\n\n    indented\n\tand tabbed", "Text.\n\nindented\nand tabbed"),
        ("-      in a list", "- in a list"),
        ("> ```\n> quoted", "> \\`\\`\\`\n> quoted"),
    ] {
        assert_eq!(markdown(given), expected);
    }
}

#[test]
fn nothing_is_left_for_rustdoc_to_resolve() {
    for (given, expected) in [
        ("items[0] is a List<T>", "items\\[0\\] is a List\\<T>"),
        ("`items[0]` stays", "`items[0]` stays"),
        ("See https://example.com/a.", "See <https://example.com/a>."),
        ("See <https://example.com>", "See <https://example.com>"),
        ("[Guide](https://example.com) or [this](/docs/this)", "[Guide](https://example.com) or this"),
        ("a\rb\u{202e}c", "a b c"),
    ] {
        assert_eq!(markdown(given), expected);
    }
}

#[test]
fn method_gives_its_route_and_its_evidence() {
    let code = crate::codegen::generate("openapi/bona-fide.yaml".as_ref()).unwrap().code;
    let before = code.split("pub fn void(").next().unwrap().trim_end();
    let docs: Vec<_> = before.lines().rev().map_while(|line| line.trim().strip_prefix("///")).collect();
    assert!(docs.contains(&" `POST /v1/envelopes/{id}/void`"), "{docs:?}");
    assert!(docs[0].starts_with(" Evidence: named."), "{docs:?}");
}
