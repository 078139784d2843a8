//! Downloads: the whole file or none, each byte once.

use std::fs;
use std::path::Path;
use std::sync::mpsc;

use bonafide_sdk::{Bytes, Call, ErrorKind, HeaderMap, Method};
use futures_util::StreamExt;
use tempfile::tempdir;

use crate::wire::{Step, Wire, answer, builder, gzip, problem};

const PDF: &str = "%PDF-1.7\n1 0 obj << /Signed true >> endobj\n%%EOF\r\n";

fn content() -> Vec<u8> {
    (0..700_000).map(|at| (at % 251) as u8).collect()
}

fn pdf(content: Vec<u8>) -> Step {
    answer(200, content).header("content-type", "application/pdf")
}

fn download(wire: &Wire) -> Call<Bytes> {
    wire.client().envelopes().download("env_1")
}

fn names_in(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[tokio::test]
async fn cut_download_is_fetched_again_and_arrives_once() {
    let flaky =
        || Wire::serving([pdf(content()).cut(), answer(503, ""), pdf(content()).cut(), pdf(content())]);
    let folder = tempdir().unwrap();
    let path = folder.path().join("signed.pdf");
    let (report, reports) = mpsc::channel();

    let wire = flaky();
    let call =
        download(&wire).max_response_size(10).on_progress(move |progress| report.send(progress).unwrap());
    assert_eq!(*call.save_to(&path).await.unwrap(), 700_000);
    assert!(fs::read(&path).unwrap() == content() && names_in(folder.path()) == ["signed.pdf"]);
    assert_eq!(
        reports.try_iter().last().map(|last| (last.bytes, last.total)),
        Some((700_000, Some(700_000)))
    );

    let wire = flaky();
    let chunks: Vec<Bytes> = download(&wire).stream().map(Result::unwrap).collect().await;
    assert!(chunks.concat() == content());
    assert!(*download(&flaky()).await.unwrap() == content());
}

#[tokio::test]
async fn shorter_second_attempt_leaves_nothing_of_the_first() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("signed.pdf");
    download(&Wire::serving([pdf(content()).cut(), pdf("%PDF-short".into())])).save_to(&path).await.unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"%PDF-short");
}

#[tokio::test]
async fn stream_does_not_splice_two_versions_of_a_file() {
    for second in [content().into_iter().rev().collect(), content()[..10].to_vec()] {
        let wire = Wire::serving([pdf(content()).cut(), pdf(second)]);
        let mut results: Vec<_> = download(&wire).stream().collect().await;
        assert_eq!(results.pop().unwrap().unwrap_err().kind(), ErrorKind::File);
        assert!(content().starts_with(&results.into_iter().map(Result::unwrap).collect::<Vec<_>>().concat()));
    }
}

#[tokio::test]
async fn failed_download_leaves_the_old_file_and_no_other() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("signed.pdf");
    fs::write(&path, "old").unwrap();
    let labelled = |media_type| answer(200, "{}").header("content-type", media_type);
    for step in [
        pdf(content()).cut(),
        problem(404, "gone"),
        labelled("text/html"),
        labelled("application/json; charset=utf-8"),
        labelled("application/problem+json"),
        answer(202, ""),
        pdf(Vec::new()),
        pdf(gzip(PDF)),
        pdf(PDF.into()).header("content-encoding", "br"),
        answer(206, PDF).header("content-type", "application/pdf"),
        labelled("application/xml"),
        labelled("text/plain"),
        pdf("<?xml version=\"1.0\"?><Error/>".into()),
        answer(200, "The document is not ready"),
        pdf("Access denied".into()),
        pdf(PDF[..PDF.len() - 9].into()).unmeasured(),
        pdf(PDF[9..].into()).unmeasured(),
        pdf(gzip(PDF)[..30].into()).header("content-encoding", "gzip").unmeasured(),
    ] {
        let wire = Wire::serving([step.clone()]);
        assert!(download(&wire).save_to(&path).await.is_err(), "{step:?}");
        assert!(download(&wire).await.is_err(), "{step:?}");
        assert!(download(&wire).stream().collect::<Vec<_>>().await.pop().unwrap().is_err(), "{step:?}");
        assert!(fs::read(&path).unwrap() == b"old" && names_in(folder.path()) == ["signed.pdf"]);
    }
}

#[tokio::test]
async fn cancelled_download_leaves_no_file() {
    let (folder, wire) = (tempdir().unwrap(), Wire::serving([pdf(content()).stalled_midway()]));
    let (report, mut reports) = tokio::sync::mpsc::unbounded_channel();
    let call = download(&wire).on_progress(move |_| _ = report.send(()));
    let saving = tokio::spawn(call.save_to(folder.path().join("signed.pdf")));
    reports.recv().await.unwrap();
    assert_eq!(names_in(folder.path()).len(), 1);

    saving.abort();
    // The call's own task drops the callback as it ends.
    while reports.recv().await.is_some() {}
    assert_eq!(names_in(folder.path()), [""; 0]);
}

#[tokio::test]
async fn rerun_removes_what_a_killed_process_left_and_spares_a_running_ones_file() {
    let folder = tempdir().unwrap();
    let create = |name: &str| fs::File::create(folder.path().join(name)).unwrap();
    let [_killed, running, _other] =
        [".bonafide-a1b2c3.part", ".bonafide-d4e5f6.part", ".bonafide-config"].map(create);
    running.lock().unwrap();
    download(&Wire::serving([pdf(PDF.into())])).save_to(folder.path().join("signed.pdf")).await.unwrap();

    let mut names = names_in(folder.path());
    names.sort();
    assert_eq!(names, [".bonafide-config", ".bonafide-d4e5f6.part", "signed.pdf"]);
}

#[tokio::test]
async fn unwritable_destination_is_named_before_anything_is_sent() {
    let (folder, wire) = (tempdir().unwrap(), Wire::serving([pdf(content())]));
    for path in
        [folder.path().join("missing/signed.pdf"), folder.path().into(), folder.path().join("missing/")]
    {
        let error = download(&wire).save_to(&path).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::File && error.to_string().contains(path.to_str().unwrap()),
            "{error}"
        );
    }
    assert_eq!(wire.requests(), []);
}

#[cfg(unix)]
#[tokio::test]
async fn replaced_file_keeps_its_permissions_and_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempdir().unwrap();
    let (private, link) = (folder.path().join("private.pdf"), folder.path().join("link.pdf"));
    fs::write(&private, "old").unwrap();
    fs::set_permissions(&private, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&private, &link).unwrap();
    download(&Wire::serving([pdf("%PDF-new".into())])).save_to(&link).await.unwrap();

    assert_eq!(fs::read(&private).unwrap(), b"%PDF-new");
    assert_eq!(fs::metadata(&private).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn only_a_download_follows_a_redirect_and_without_credentials() {
    let store =
        Wire::serving([answer(307, "").header("location", "second?sig=2"), pdf("%PDF-signed".into())]);
    let api = Wire::serving([answer(302, "").header("location", &format!("{}/a/first?sig=1", store.uri))]);
    let error = api.client().envelopes().get("env_1").await.unwrap_err();
    assert!(error.status().unwrap() == 302 && store.requests().is_empty());

    assert_eq!(*download(&api).header("x-tenant", "private").await.unwrap(), "%PDF-signed");
    assert_eq!(store.targets(), ["/a/first?sig=1", "/a/second?sig=2"]);
    for hop in store.requests() {
        assert_eq!(["authorization", "x-tenant", "referer"].map(|name| hop.header(name)), [None; 3]);
    }
}

#[tokio::test]
async fn redirect_loop_or_odd_target_ends_with_the_redirects_status() {
    for (location, requests) in [("/again", 11), ("file:///signed.pdf", 1), ("http://", 1)] {
        let wire = Wire::serving([answer(302, "").header("location", location)]);
        assert_eq!(download(&wire).await.unwrap_err().status().unwrap(), 302);
        assert_eq!(wire.requests().len(), requests);
    }
}

#[tokio::test]
async fn any_call_can_be_taken_as_bytes() {
    let wire = Wire::serving([answer(200, "<p>").header("content-type", "text/html")]);
    assert_eq!(*wire.client().request(Method::GET, "/v1/report").bytes().await.unwrap(), "<p>");
}

#[tokio::test]
async fn whole_pdf_arrives_as_itself_with_no_length_or_compressed_unasked() {
    let compressed = pdf(gzip(PDF)).header("content-encoding", "gzip");
    for step in [pdf(PDF.into()).unmeasured(), answer(200, PDF), compressed] {
        let wire = Wire::serving([pdf(PDF[..20].into()).unmeasured(), step]);
        assert_eq!(*download(&wire).await.unwrap(), PDF);
        assert_eq!(wire.requests()[0].header("accept-encoding"), Some("identity"));
    }
}

#[tokio::test]
async fn values_of_default_headers_and_hooks_stay_with_their_origin() {
    let store = Wire::serving([pdf(PDF.into())]);
    let moved = |to: &str| answer(302, "").header("location", to);
    let api = Wire::serving([moved("/second"), moved(&store.uri)]);
    let defaults = [("x-gateway-token", "hush"), ("cookie", "a=\"hush\": 1"), ("x-after", "hush")];
    let defaults: HeaderMap =
        defaults.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    let client = builder(&api.uri)
        .configure_http(move |http| http.default_headers(defaults.clone()))
        .on_request(|headers| _ = headers.insert("x-trace", "hush".parse().unwrap()));
    client.build().unwrap().envelopes().download("env_1").await.unwrap();

    assert_eq!(api.requests()[1].header("x-gateway-token"), Some("hush"));
    assert!(!store.requests()[0].head.contains("hush"), "{:?}", store.requests());
}

#[tokio::test]
async fn maintenance_page_in_place_of_a_file_is_retried() {
    let wire = Wire::serving([answer(200, "<html>").header("content-type", "text/html"), pdf(PDF.into())]);
    assert_eq!(*download(&wire).await.unwrap(), PDF);
}

#[tokio::test]
async fn chunked_pdf_may_have_bytes_after_its_end_but_must_have_an_end() {
    let chunked = |content: &str| {
        let framed = format!("{:x}\r\n{content}\r\n0\r\n\r\n", content.len());
        Wire::serving([pdf(framed.into()).header("transfer-encoding", "chunked").unmeasured()])
    };
    let commented = format!("{PDF}% served by node 4");
    assert_eq!(*download(&chunked(&commented)).await.unwrap(), commented);
    download(&chunked(&PDF[..30])).await.unwrap_err();
}
