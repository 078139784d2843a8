//! What the client takes from the environment. Each case runs this binary again, as a child with its own.

use std::env;
use std::process::Command;

use bonafide_sdk::Client;

use crate::wire::{Wire, created, offer};

const VARIABLES: [&str; 4] = ["BONA_FIDE_API_KEY", "BONA_FIDE_BASE_URL", "NO_PROXY", "no_proxy"];

#[tokio::test]
#[ignore = "the child of the other tests here"]
async fn child() {
    if env::var_os("IS_CHILD").is_some() {
        match Client::from_env() {
            Ok(client) if env::var_os("BONA_FIDE_BASE_URL").is_some() => {
                println!("sent {}", client.envelopes().create(offer()).await.unwrap().id);
            }
            unsent => println!("{unsent:?}"),
        }
    }
}

async fn output_with(variables: &[(&str, &str)]) -> String {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["environment::child", "--exact", "--ignored", "--nocapture"]).env("IS_CHILD", "1");
    VARIABLES.iter().fold(&mut child, |child, name| child.env_remove(name)).envs(variables.iter().copied());
    String::from_utf8(tokio::task::spawn_blocking(move || child.output()).await.unwrap().unwrap().stdout)
        .unwrap()
}

#[tokio::test]
async fn key_and_url_come_from_the_environment_and_loopback_ignores_its_proxy() {
    let (api, proxy) = (Wire::serving([created()]), Wire::serving([created()]));
    let variables = [(VARIABLES[0], "from-env\n"), (VARIABLES[1], &*api.uri), ("HTTP_PROXY", &*proxy.uri)];
    assert!(output_with(&variables).await.contains("sent env_1"));
    assert_eq!(api.requests()[0].header("authorization"), Some("Bearer from-env"));
    assert_eq!(proxy.requests(), []);
}

#[tokio::test]
async fn missing_or_malformed_variable_is_named() {
    let cases: [(&[_], _); 3] = [
        (&[], "is missing or empty: check BONA_FIDE_API_KEY"),
        (&[(VARIABLES[0], "a b")], "character in it: check BONA_FIDE_API_KEY"),
        (&[(VARIABLES[0], "key"), (VARIABLES[1], "localhost")], "check BONA_FIDE_BASE_URL"),
    ];
    for (variables, message) in cases {
        let output = output_with(variables).await;
        assert!(output.contains(message), "{output}");
    }
}

/// rustls's platform verifier takes its roots from these on Linux, and OpenSSL does not look until it connects.
#[cfg(all(target_os = "linux", not(feature = "native-tls")))]
#[tokio::test]
async fn with_no_root_certificates_loopback_works_and_https_says_what_to_install() {
    let (api, empty) = (Wire::serving([created()]), tempfile::NamedTempFile::new().unwrap());
    let no_roots =
        [(VARIABLES[0], "key"), ("SSL_CERT_FILE", empty.path().to_str().unwrap()), ("SSL_CERT_DIR", "")];
    assert!(
        output_with(&[&no_roots[..], &[(VARIABLES[1], &*api.uri)]].concat()).await.contains("sent env_1")
    );
    // With no base URL, the child only builds its client.
    let output = output_with(&no_roots).await;
    assert!(output.contains("install `ca-certificates`"), "{output}");
}
