//! Uploads: the same bytes every time, or an error.

use std::fs::{self, File};
use std::path::Path;
use std::sync::mpsc;

use bonafide_sdk::{ErrorKind, Outcome, Upload};
use tempfile::tempdir;
use tokio::io::AsyncReadExt;

use crate::wire::{Received, Wire, answer, builder, closed_port, created, dropped};

async fn sent(upload: Upload) -> Received {
    let wire = Wire::serving([created()]);
    wire.client().files().upload(upload).await.unwrap();
    wire.requests().remove(0)
}

fn boundary(request: &Received) -> &str {
    request.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap()
}

/// A key lives for a day, and may span an upgrade of this crate. Other bytes under it would be a 422.
#[tokio::test]
async fn bytes_of_an_upload_are_pinned() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("offer.pdf");
    fs::write(&path, "%PDF-1.7").unwrap();
    let expected = "--BOUNDARY\r\n\
        Content-Disposition: form-data; name=\"file\"; filename=\"offer.pdf\"\r\n\
        Content-Type: application/pdf\r\n\r\n%PDF-1.7\r\n--BOUNDARY--\r\n";
    let pinned = "bonafide-b168a48f34442e9fbdc18dec7f8ab9d2";

    for upload in [Upload::from_path(&path), Upload::from_bytes("offer.pdf", "%PDF-1.7")] {
        let request = sent(upload).await;
        assert_eq!((boundary(&request), request.text()), (pinned, &*expected.replace("BOUNDARY", pinned)));
    }
}

#[tokio::test]
async fn file_name_cannot_leave_its_header() {
    let request = sent(Upload::from_bytes("ä\"; x=\\\r\nEvil: 1", "x")).await;
    assert!(request.text().contains("filename=\"ä%22; x=%5C%0D%0AEvil: 1\"\r\n"), "{}", request.text());
}

#[tokio::test]
async fn retried_file_is_sent_whole_each_time_with_progress() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("big.pdf");
    for length in [1, 512 << 10, 1_300_000] {
        let content: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
        fs::write(&path, &content).unwrap();
        let wire = Wire::serving([answer(503, ""), dropped(), created()]);
        let (report, reports) = mpsc::channel();
        let upload = wire.client().files().upload(Upload::from_path(&path));
        upload.on_progress(move |progress| report.send(progress).unwrap()).await.unwrap();

        let (requests, from_memory) = (wire.requests(), sent(Upload::from_bytes("big.pdf", content)).await);
        assert!(requests.len() == 3 && requests.iter().all(|request| request.body == from_memory.body));
        let complete =
            reports.try_iter().filter(|progress| (progress.bytes, progress.total) == (length, Some(length)));
        assert_eq!(complete.count(), 3);
    }
}

#[tokio::test]
async fn missing_or_empty_file_or_folder_is_named_and_nothing_is_sent() {
    let (folder, wire) = (tempdir().unwrap(), Wire::serving([created()]));
    fs::write(folder.path().join("empty.pdf"), "").unwrap();
    let empty = wire.client().files().upload(Upload::from_bytes("a.pdf", "")).await.unwrap_err();
    assert!(empty.kind() == ErrorKind::Input && empty.to_string().contains("is empty"), "{empty}");
    for path in [folder.path().join("missing.pdf"), folder.path().join("empty.pdf"), folder.path().into()] {
        let error = wire.client().files().upload(Upload::from_path(&path)).await.unwrap_err();
        assert_eq!((error.kind(), error.outcome()), (ErrorKind::File, Outcome::NotApplied));
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
    assert_eq!(wire.requests(), []);
}

fn rewrite_keeping_length_and_time(path: &Path) {
    let modified = fs::metadata(path).unwrap().modified().unwrap();
    fs::write(path, "other").unwrap();
    File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
}

#[tokio::test]
async fn file_that_changes_between_attempts_never_arrives() {
    let changes: [fn(&Path); 3] = [
        |path| fs::write(path, "much longer").unwrap(),
        |path| fs::remove_file(path).unwrap(),
        rewrite_keeping_length_and_time,
    ];
    for change in changes {
        let folder = tempdir().unwrap();
        let path = folder.path().join("offer.pdf");
        fs::write(&path, "first").unwrap();
        let upload = Upload::from_path(&path);
        let wire = Wire::scripted(move |_| {
            change(&path);
            answer(503, "")
        });
        let error = wire.client().files().upload(upload).await.unwrap_err();

        assert_eq!((error.kind(), error.outcome()), (ErrorKind::File, Outcome::Unknown), "{error}");
        assert_eq!(wire.requests().len(), 1);
    }
}

#[tokio::test]
async fn file_made_to_hold_its_boundary_never_arrives() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.pdf");
    let harmless = vec![b'.'; 600_000];
    let request = sent(Upload::from_bytes("a.pdf", harmless.clone())).await;
    // The second place lies across two reads.
    for at in [10, (512 << 10) - 10] {
        let mut content = harmless.clone();
        content.splice(at..at + boundary(&request).len(), boundary(&request).bytes());
        fs::write(&path, &content).unwrap();
        for upload in [Upload::from_path(&path), Upload::from_bytes("a.pdf", content)] {
            let wire = Wire::serving([created()]);
            let error = wire.client().files().upload(upload).await.unwrap_err();
            assert!(error.to_string().contains("boundary") && wire.requests().is_empty(), "{error}");
        }
    }
}

#[tokio::test]
async fn upload_that_the_server_cuts_off_stops_after_three_and_names_the_likely_causes() {
    let (socket, uri) = closed_port();
    let listener = socket.listen(16).unwrap();
    let refuse = async {
        loop {
            _ = listener.accept().await.unwrap().0.read(&mut [0; 4096]).await;
        }
    };
    let upload = builder(&uri).build().unwrap().files().upload(Upload::from_bytes("a.pdf", vec![1; 8 << 20]));
    let error = tokio::select! {
        result = upload => result.unwrap_err(),
        () = refuse => unreachable!(),
    };
    assert_eq!(error.attempts(), 3);
    assert!(["(413)", "(401)"].iter().all(|cause| error.to_string().contains(cause)), "{error}");
}
