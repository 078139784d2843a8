use crate::{first_operation, read};

const TEXT: &str = "{ type: string }";
const COUNT: &str = "{ type: integer }";
const DATA: &str = "data: { type: array }";

/// How a GET with one query parameter, and a page with these fields, is paged.
fn paging(parameter: &str, schema: &str, fields: &str) -> Option<String> {
    let api = read(&format!(
        "paths: {{ /things: {{ get: {{
           parameters: [{{ name: {parameter}, in: query, style: deepObject, schema: {schema} }}],
           responses: {{ 200: {{ content: {{ application/json: {{ schema: {{ properties: {{ {fields} }} }} }} }} }} }} }} }} }}"
    ));
    let paging = first_operation(&api).paging.as_ref()?;
    Some(format!("{} {:?}", paging.items.name, paging.next).replace('"', ""))
}

fn object(field: &str, schema: &str) -> String {
    format!("{{ properties: {{ {field}: {schema} }} }}")
}

#[test]
fn cursor_is_found_under_its_usual_names() {
    let found = paging("pageToken", TEXT, &format!("{DATA}, next_page_token: {TEXT}"));
    assert_eq!(found.unwrap(), "data Cursor { parameter: pageToken, at: [next_page_token] }");
    let found = paging("page", &object("after", TEXT), &format!("{DATA}, meta: {}", object("next", TEXT)));
    assert_eq!(found.unwrap(), "data Cursor { parameter: page[after], at: [meta, next] }");
}

#[test]
fn link_is_followed_even_where_there_is_a_cursor_parameter() {
    let links = object("next", &object("href", TEXT));
    assert_eq!(
        paging("cursor", TEXT, &format!("{DATA}, _links: {links}")).unwrap(),
        "data Link { at: [_links, next, href] }"
    );
    let found = paging("cursor", TEXT, &format!("{DATA}, next: {{ type: string, format: uri }}"));
    assert_eq!(found.unwrap(), "data Link { at: [next] }");
}

#[test]
fn offset_uses_a_total_if_there_is_one() {
    let found = paging("offset", COUNT, &format!("{DATA}, total_entries: {COUNT}"));
    assert_eq!(found.unwrap(), "data Offset { parameter: offset, total_items: Some([total_entries]) }");
    // `count` may be the size of this page.
    let found = paging("offset", COUNT, &format!("{DATA}, count: {COUNT}"));
    assert_eq!(found.unwrap(), "data Offset { parameter: offset, total_items: None }");
}

#[test]
fn page_numbers_need_a_known_start_or_a_page_that_gives_its_own() {
    let found = paging(
        "page",
        "{ type: integer, default: 1 }",
        &format!("{DATA}, info: {}", object("num_pages", COUNT)),
    );
    assert_eq!(
        found.unwrap(),
        "data Number { parameter: page, first: 1, total_pages: Some([info, num_pages]) }"
    );
    let found = paging("page", COUNT, &format!("{DATA}, currentPage: {COUNT}"));
    assert_eq!(found.unwrap(), "data Successor { parameter: page, at: [currentPage] }");
    assert_eq!(paging("page", COUNT, DATA), None);
}

#[test]
fn items_are_the_only_array_that_could_be_them() {
    let items = |fields: &str| Some(paging("offset", COUNT, fields)?.split(' ').next()?.to_owned());
    assert_eq!(items("pets: { type: array }, warnings: { type: array }").unwrap(), "pets");
    assert_eq!(items("owners: { type: array }, things: { type: array }").unwrap(), "things");
    assert_eq!(items("cats: { type: array }, dogs: { type: array }"), None);
}

#[test]
fn cursor_that_may_only_be_an_echo_makes_no_list() {
    assert_eq!(paging("cursor", TEXT, &format!("{DATA}, cursor: {TEXT}")), None);
}

#[test]
fn likeliest_cursor_and_total_win_wherever_they_stand() {
    let echo = "cursor: { type: string, description: What you sent. Use next_cursor to go on. }";
    let found = paging("starting_after", TEXT, &format!("{DATA}, {echo}, next_cursor: {TEXT}"));
    assert_eq!(found.unwrap(), "data Cursor { parameter: starting_after, at: [next_cursor] }");

    let unrelated = format!("{DATA}, unread: {}", object("totalCount", COUNT));
    assert_eq!(
        paging("offset", COUNT, &unrelated).unwrap(),
        "data Offset { parameter: offset, total_items: None }"
    );
    assert!(
        paging("offset", COUNT, &format!("{unrelated}, total: {COUNT}")).unwrap().contains("Some([total])")
    );
}

#[test]
fn link_that_may_be_null_is_still_a_link() {
    let next = "next: { anyOf: [{ type: string, format: uri }, { type: 'null' }] }";
    assert_eq!(paging("cursor", TEXT, &format!("{DATA}, {next}")).unwrap(), "data Link { at: [next] }");
}

#[test]
fn first_page_lies_above_an_exclusive_minimum() {
    for bound in ["minimum: 0, exclusiveMinimum: true", "exclusiveMinimum: 0"] {
        assert!(paging("page", &format!("{{ type: integer, {bound} }}"), DATA).unwrap().contains("first: 1"));
    }
}

#[test]
fn last_id_pages_a_list_whose_flag_says_when_to_stop() {
    let (rows, flag) = ("data: { items: { properties: { id: {} } } }", "has_more: { type: boolean }");
    let found = paging("startingAfter", TEXT, &format!("{rows}, {flag}"));
    assert_eq!(found.unwrap(), "data LastId { parameter: startingAfter }");
    let described = "{ type: string, description: The id to start after. }";
    assert!(paging("after", described, &format!("{rows}, {flag}")).is_some());

    assert_eq!(paging("after", TEXT, &format!("{rows}, {flag}")), None);
    assert_eq!(paging("startingAfter", TEXT, rows), None);
    assert_eq!(paging("startingAfter", TEXT, &format!("{DATA}, {flag}")), None);
}

#[test]
fn date_filter_is_no_cursor() {
    let page = format!("{DATA}, nextCursor: {TEXT}");
    for filter in ["{ type: string, format: date }", "{ type: string, description: Rows from this day on. }"]
    {
        assert_eq!(paging("after", filter, &page), None);
    }
    let found = paging("from", "{ type: string, description: The `nextCursor` of the page before. }", &page);
    assert_eq!(found.unwrap(), "data Cursor { parameter: from, at: [nextCursor] }");
}

#[test]
fn count_of_the_items_at_hand_is_no_total() {
    let total = "total: { type: integer, description: How many items this response holds. }";
    assert!(paging("offset", COUNT, &format!("{DATA}, {total}")).unwrap().contains("total_items: None"));
}
