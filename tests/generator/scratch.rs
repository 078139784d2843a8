//! A user's crate, outside this one, that builds the SDK from another document.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where no target folder is set. CI sets one, to share its dependencies.
const OWN_TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/scratch-target");

pub struct Scratch {
    folder: PathBuf,
}

pub struct Run {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    /// `manifest` continues `[dependencies]`. TLS stays off, since it is most of a cold build.
    pub fn new(name: &str, manifest: &str) -> Self {
        let sdk = Path::new(env!("CARGO_MANIFEST_DIR"));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let manifest = format!(
            "[workspace]\n[package]\nname = {name:?}\nedition = \"2024\"\n[profile.dev]\ndebug = false\n\
             [dependencies]\nbonafide-sdk = {{ path = {sdk:?}, default-features = false, features = [\"schemars\"] }}\n\
             {manifest}"
        );
        let scratch = Self { folder };
        scratch.write("Cargo.toml", &manifest);
        // The same versions as ours, which are downloaded already.
        fs::copy(sdk.join("Cargo.lock"), scratch.folder.join("Cargo.lock")).unwrap();
        scratch
    }

    pub fn write(&self, file: &str, content: &str) -> PathBuf {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn cargo(&self, arguments: &[&str], document: &Path) -> Run {
        let output = Command::new(env!("CARGO"))
            .args(["--offline", "--color=never"])
            .args(arguments)
            .current_dir(&self.folder)
            .env("PWD", &self.folder)
            .env("BONA_FIDE_OPENAPI", document)
            .env("CARGO_TARGET_DIR", option_env!("CARGO_TARGET_DIR").unwrap_or(OWN_TARGET))
            .env("CARGO_INCREMENTAL", "0")
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run { succeeded: output.status.success(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    /// The warnings of rustc or rustdoc, without the build script's own message and cargo's totals.
    pub fn warnings(&self) -> Vec<&str> {
        let is_cargos =
            |line: &str| line.starts_with("warning: bonafide-sdk@") || line.contains(") generated ");
        self.stderr.lines().filter(|line| line.starts_with("warning") && !is_cargos(line)).collect()
    }
}
