use crate::codegen::api::Api;
use crate::codegen::schema::{Field, Shape, Variant};
use crate::{read, written};

fn components(schemas: &str) -> Api {
    read(&format!("paths: {{ /a: {{ get: {{}} }} }}\ncomponents:\n  schemas: {{ {schemas} }}"))
}

/// A definition in one line. `?` marks a field that is an `Option`.
fn outline(api: &Api, name: &str) -> String {
    let definition = api.types.definitions.iter().find(|definition| definition.name == name).expect(name);
    let field = |field: &Field| {
        format!(
            "{}{}: {}",
            field.ident,
            if field.is_always_there() { "" } else { "?" },
            written(&field.ty, api)
        )
    };
    let variant = |variant: &Variant| {
        format!("{}({}){}", variant.label, written(&variant.ty, api), variant.tags.join("+"))
    };
    match &definition.shape {
        Shape::Struct(fields) => fields.iter().map(field).collect::<Vec<_>>().join(", "),
        Shape::Union(union) => union.variants.iter().map(variant).collect::<Vec<_>>().join(" | "),
        Shape::Enum(values) => format!("enum {}", values.join(" ")),
        Shape::Alias(ty) => format!("= {}", written(ty, api)),
        Shape::Id => "id".to_owned(),
    }
}

#[test]
fn each_way_to_write_a_simple_type_is_understood() {
    for (schema, expected) in [
        ("{ type: string, format: uuid, minLength: 3 }", "String"),
        ("{ type: string, format: date-time }", "Timestamp"),
        ("{ type: integer, exclusiveMinimum: 0 }", "i64"),
        ("{ type: integer, format: int32, enum: [1, 2] }", "i32"),
        ("{ const: 1.5 }", "f64"),
        ("{ anyOf: [{ not: {} }, { type: boolean }] }", "bool"),
        ("{ anyOf: [{ type: boolean }, { nullable: true }] }", "Option<bool>"),
        ("{ type: string, nullable: true }", "Option<String>"),
        ("{ type: [string, 'null'] }", "Option<String>"),
        ("{ type: [boolean, null] }", "Option<bool>"),
        ("{ anyOf: [{ type: number }, { type: 'null' }] }", "Option<f64>"),
        ("{ allOf: [{ type: boolean }, { description: Prose. }] }", "bool"),
        ("{ oneOf: [{ type: string, format: date }, { type: string, format: email }] }", "String"),
        ("{ items: { type: string } }", "Vec<String>"),
        ("{ prefixItems: [{ type: number }, { type: number }] }", "Vec<f64>"),
        ("{ additionalProperties: { type: integer } }", "BTreeMap<String,i64>"),
        ("{ patternProperties: { '^x': { type: string } } }", "BTreeMap<String,String>"),
        ("{ type: object }", "BTreeMap<String,Value>"),
        ("true", "Value"),
    ] {
        let api = components(&format!("List: {{ type: array, items: {schema} }}"));
        assert_eq!(outline(&api, "List"), format!("= Vec<{expected}>"), "{schema}");
        assert!(api.untyped.is_empty(), "{schema}");
    }
}

#[test]
fn each_way_to_list_strings_makes_an_enum() {
    let api = components(
        "A: { enum: [NO, yes, null] }, B: { oneOf: [{ const: a }, { const: b }] },
         C: { anyOf: [{ type: string }, { enum: [a] }] }, D: { type: string, enum: [1, true] }, E: { type: string }",
    );
    let outlines = ["A", "B", "C", "D", "E"].map(|name| outline(&api, name));
    assert_eq!(outlines, ["enum NO yes", "enum a b", "enum a", "enum 1 true", "id"]);
}

#[test]
fn all_of_merges_fields_and_keeps_the_more_detailed() {
    let api = components(
        "Page: { properties: { data: { type: array }, size: { type: integer } } },
         Names: { required: [data], allOf: [{ properties: { data: { items: { type: string } } } },
                                            { $ref: '#/components/schemas/Page' }, { required: [size] }] }",
    );
    assert_eq!(outline(&api, "Names"), "data: Vec<String>, size: i64");
}

#[test]
fn fields_that_go_only_one_way_or_may_be_null_are_options() {
    let api = components(
        "User: { required: [id, password, team, name], properties: {
           id: { type: string, readOnly: true }, password: { type: string, writeOnly: true },
           team: { type: [string, 'null'] }, name: { type: string } } }",
    );
    assert_eq!(outline(&api, "User"), "id?: String, password?: String, team?: String, name: String");
}

#[test]
fn inline_schemas_are_named_for_their_place_and_never_share_a_name() {
    let api = components(
        "Order: { properties: { lines: { items: { title: Same, properties: { a: { type: string } } } },
                                buyer: { title: Same, properties: { b: { type: string } } } } },
         OrderBuyer: { properties: { c: { $ref: '#/components/schemas/Order/properties/buyer' } } }",
    );
    assert_eq!(outline(&api, "Order"), "lines?: Vec<OrderLine>, buyer?: OrderBuyer2");
    assert_eq!(outline(&api, "OrderBuyer"), "c?: OrderBuyer2");
}

#[test]
fn colliding_names_are_told_apart() {
    let api = components(
        "Option: { properties: { '@type': {}, type: {}, extra: {}, '+1': {}, '-1': {}, 3d: {} } }",
    );
    let expected =
        "type2?: Value, type_?: Value, extra_field?: Value, plus_1?: Value, minus_1?: Value, n3d?: Value";
    assert_eq!(outline(&api, "OptionType"), expected);
}

#[test]
fn discriminator_takes_tags_from_its_mapping_then_a_constant_then_a_name() {
    let api = components(
        "Pet: { discriminator: { propertyName: kind, mapping: { cat: Cat, kitten: '#/components/schemas/Cat' } },
                oneOf: [{ $ref: '#/components/schemas/Cat' }, { $ref: '#/components/schemas/Dog' },
                        { $ref: '#/components/schemas/Fish' }] },
         Cat: { properties: { kind: { type: string } } }, Dog: { properties: { kind: { const: dog } } },
         Fish: { properties: { kind: { type: string } } }",
    );
    assert_eq!(outline(&api, "Pet"), "Cat(Cat)cat+kitten | Dog(Dog)dog | Fish(Fish)Fish");
}

#[test]
fn variant_finds_its_tag_in_an_enum_that_all_share() {
    let api = components(
        "Pet: { discriminator: { propertyName: kind }, properties: { kind: { enum: [HOUSE_CAT, DOG] } } },
         HouseCat: { allOf: [{ $ref: '#/components/schemas/Pet' }] }",
    );
    assert_eq!(outline(&api, "Pet"), "HouseCat(HouseCat)HOUSE_CAT | Base(PetBase)");
}

#[test]
fn parent_may_list_the_children_that_extend_it() {
    let api = components(
        "Pet: { properties: { name: { type: string } }, oneOf: [{ $ref: '#/components/schemas/Cat' }] },
         Cat: { allOf: [{ $ref: '#/components/schemas/Pet' }, { properties: { lives: { type: integer } } }] }",
    );
    assert_eq!(outline(&api, "Pet"), "Cat(Cat)");
    assert_eq!(outline(&api, "Cat"), "name?: String, lives?: i64");
}

#[test]
fn base_with_a_discriminator_stands_for_its_children() {
    let api = components(
        "Pet: { properties: { kind: { type: string } }, discriminator: { propertyName: kind } },
         Cat: { allOf: [{ $ref: '#/components/schemas/Pet' }, { properties: { lives: { type: integer } } }] },
         Dog: { allOf: [{ $ref: '#/components/schemas/Pet' }] }",
    );
    assert_eq!(outline(&api, "Pet"), "Cat(Cat)Cat | Dog(Dog)Dog | Base(PetBase)");
    assert_eq!(outline(&api, "Dog"), "kind?: String");
}

#[test]
fn fields_beside_a_choice_are_not_lost() {
    let shared = "properties: { id: { type: string } }";
    let branches = "[{ properties: { a: { type: string } } }, { properties: { b: { type: integer } } }]";
    let api = components(&format!(
        "One: {{ {shared}, oneOf: {branches} }}, Any: {{ {shared}, anyOf: {branches} }},
         Rule: {{ {shared}, oneOf: [{{ required: [id] }}, {{ required: [other] }}] }}"
    ));
    assert_eq!(outline(&api, "One"), "A(OneA) | B(OneB)");
    assert_eq!(outline(&api, "OneB"), "id?: String, b?: i64");
    assert_eq!(outline(&api, "Any"), "id?: String, a?: String, b?: i64");
    assert_eq!(outline(&api, "Rule"), "id?: String");
}

#[test]
fn several_types_make_a_union() {
    let api = components(
        "Key: { type: [string, integer] }, Pair: { prefixItems: [{ type: string }, { type: boolean }] }",
    );
    assert_eq!(outline(&api, "Key"), "String(String) | Integer(i64)");
    assert_eq!(outline(&api, "PairItem"), "String(String) | Boolean(bool)");
}

#[test]
fn union_is_never_its_own_variant() {
    let api = components(
        "A: { oneOf: [{ $ref: '#/components/schemas/B' }, { type: string }] },
         B: { oneOf: [{ $ref: '#/components/schemas/A' }, { type: integer }] }",
    );
    assert_eq!([outline(&api, "A"), outline(&api, "B")], ["B(B) | String(String)", "Integer(i64)"]);
}

#[test]
fn what_cannot_be_typed_is_a_value_at_the_smallest_place_and_is_listed() {
    let api = components(
        "Odd: { properties: { fine: { type: string }, list: { items: { not: { type: string }, enum: [] } } } }",
    );
    assert_eq!(outline(&api, "Odd"), "fine?: String, list?: Vec<Value>");
    assert_eq!(api.untyped.len(), 1);
    assert!(api.untyped[0].starts_with("#/components/schemas/Odd/properties/list/items ("));
}

#[test]
fn doubling_all_of_takes_no_exponential_time() {
    let level = |n| {
        let below = format!("{{ $ref: '#/components/schemas/S{}' }}", n + 1);
        format!("S{n}: {{ allOf: [{below}, {below}] }}, ")
    };
    let api = components(
        &((0..40).map(level).collect::<String>() + "S40: { properties: { a: { type: string } } }"),
    );
    assert_eq!(outline(&api, "S0"), "a?: String");
}

#[test]
fn long_chain_of_structs_needs_no_deep_stack() {
    let link = |n| {
        format!("S{n}: {{ properties: {{ next: {{ $ref: '#/components/schemas/S{}' }} }} }}, ", (n + 1) % 500)
    };
    assert_eq!(outline(&components(&(0..500).map(link).collect::<String>()), "S499"), "next?: S0");
}

#[test]
fn secret_is_found_by_its_name_and_through_nulls_and_lists() {
    let api = components(
        "A: { properties: { a: { anyOf: [{ format: password }, { type: 'null' }] }, b: { items: { x-secret: true } },
                            clientSecret: {}, signing_url: {}, nextPageToken: {}, url: {} } }",
    );
    let Shape::Struct(fields) = &api.types.definitions[0].shape else { panic!() };
    assert_eq!(
        fields.iter().map(|field| field.secret).collect::<Vec<_>>(),
        [true, true, true, true, false, false]
    );
}

#[test]
fn single_value_that_may_be_null_is_not_filled_in() {
    let api = components(
        "def-0: { title: A, required: [on], properties: { on: { type: [string, 'null'], enum: [id] } } }",
    );
    assert_eq!(outline(&api, "A"), "on?: AOn");
}
