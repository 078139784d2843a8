//! The `bulk_send` example, on files as spreadsheets save them and as people type them.

use std::fs;
use std::process::Command;

use crate::examples::EXAMPLES;

const FILE: &str =
    "number,name,email\n1001,José Álvarez,jose@example.com\n1002,\"Hall, Sam\",sam@example.com\n";
const WOULD_MAIL: [&str; 2] = [
    "Would mail handbook-v7-1001 to José Álvarez <jose@example.com>",
    "Would mail handbook-v7-1002 to Hall, Sam <sam@example.com>",
];

/// What it prints, or else its errors, after which it must have sent nothing.
fn run(file: Option<&[u8]>) -> Result<String, String> {
    let (mut command, saved) =
        (Command::new(&EXAMPLES["bulk_send"]), tempfile::NamedTempFile::new().unwrap());
    if let Some(file) = file {
        fs::write(&saved, file).unwrap();
        command.arg(saved.path());
    }
    let output = command.env_remove("BONA_FIDE_API_KEY").output().unwrap();
    let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(printed.contains("Interrupted run"), output.status.success(), "{printed}{errors}");
    if output.status.success() { Ok(printed) } else { Err(errors) }
}

#[test]
fn bundled_file_is_rehearsed_and_then_mails_nobody_twice() {
    let printed = run(None).unwrap();
    let after = |label| printed.lines().find_map(|line| line.strip_prefix(label)).expect(&printed);
    let numbers = |label| after(label).split([' ', '(']).flat_map(str::parse).collect::<Vec<u32>>();

    assert_eq!(after("Line 14 "), "repeats line 4, and is left out");
    assert_eq!(printed.matches("Would mail").count(), 20);
    let (full, server) = (numbers("Full run:"), numbers("The server sent"));
    assert!(matches!(full[..], [20, (10..), 0, 0]), "the first run's envelopes were not found: {printed}");
    assert!(matches!(server[..], [20, (31..)]), "no fault struck, or one doubled a mail: {printed}");
}

#[test]
fn file_gives_the_same_result_however_it_was_saved() {
    let delimited = |by: &str| FILE.replace(',', by).replace(&format!("Hall{by}"), "Hall,");
    let texts = [
        FILE.into(),
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
        FILE.replace('\n', "\r"),
        format!("sep=;\n{}", delimited(";")).replace("1001", "1001,00"),
        format!("Staff, January\n\n{FILE},,\n  \n"),
        FILE.replace("number,name,email", " Number ,NAME,Email\u{a0},"),
        FILE.replace("1001", "001001").replace("1002", "1002.0"),
        FILE.replace("José ", " José\u{a0}").replace("Hall, ", "Hall,\n"),
    ];
    let utf_16 = format!("\u{feff}{}", delimited("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in texts.map(String::into_bytes).into_iter().chain([utf_16]) {
        let printed = run(Some(&file)).unwrap();
        assert_eq!(printed.lines().take(2).collect::<Vec<_>>(), WOULD_MAIL);
        assert!(printed.contains("The server sent 2 mails"), "{printed}");
    }
}

#[test]
fn rehearsal_names_every_bad_line_and_nothing_is_sent() {
    let bad = [
        ("1003,Mei,mei.example.com", "not an email address"),
        ("1009,Bo,bo@example.com; bo@example.org", "not an email address"),
        ("1001,Other,other@example.com", "line 2 has the number 1001 too"),
        ("\"1,004\",Noor,noor@example.com", "\"1,004\" is not a staff number"),
        ("1.2E+11,Ivan,ivan@example.com", "\"1.2E+11\" is not a staff number"),
        ("1005,Ek, Björn,bjorn@example.com", "more cells than the header"),
        ("1006,Aiko", "no `email`"),
        ("1007,\"Omar,omar@example.com\n1008,Hana\",hana@example.com", "a quote is not closed"),
    ];
    let file = format!("{FILE}\n{}", bad.map(|(line, _)| line).join("\n\n")).replace('\n', "\r\n");
    let errors = run(Some(file.as_bytes())).unwrap_err();
    assert_eq!(errors.lines().count(), bad.len() + 1, "{errors}");
    for ((error, (_, cause)), line) in errors.lines().zip(bad).zip((5..).step_by(2)) {
        assert!(error.starts_with(&format!("Line {line}: ")) && error.contains(cause), "{error}");
    }
}

#[test]
fn file_that_cannot_be_read_gets_a_message_that_names_the_cause() {
    for (file, cause) in [
        (&b"number,name,email\n1,Jos\xe9,jose@example.com\n"[..], "save it as \"CSV UTF-8\""),
        (b"PK\x03\x04\x14\0\0\0", "save it as \"CSV UTF-8\""),
        (b"", "no line names the columns `number` and `email`"),
        (b"number,email\n", "nobody is listed"),
        (b"number,email,Email\n1,a@example.com,b@example.com\n", "line 1: two columns are named `email`"),
    ] {
        let errors = run(Some(file)).unwrap_err();
        assert!(errors.contains(cause), "{errors}");
    }
}
