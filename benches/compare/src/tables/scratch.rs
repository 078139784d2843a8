//! Files that last as long as a row.

use std::io::Write;

use anyhow::Result;
use tempfile::NamedTempFile;

/// Random bytes, as a compressed PDF nearly is.
pub fn file_of(mib: usize) -> Result<NamedTempFile> {
    let (mut file, mut block) = (NamedTempFile::new()?, vec![0; 1 << 20]);
    for _ in 0..mib {
        fastrand::fill(&mut block);
        file.write_all(&block)?;
    }
    // Or the kernel would be writing it out during the trials.
    file.as_file().sync_all()?;
    Ok(file)
}
