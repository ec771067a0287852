//! The file of raw replies that an evaluation adds to, and resumes from.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::IgnoredAny;
use worldflow_core::{Error, InFile, Result};

use super::rows::{self, QuestionIndex, Reply};

/// How each of our rows begins.
const ROW_START: &[u8] = br#"{"id":""#;

pub(super) struct Journal {
    path: PathBuf,
    /// Locked, so that two evaluations cannot both add the same rows.
    file: File,
    model_hash: String,
    data_hash: String,
    /// Whether a text counts as a reply at all.
    pub keeps: fn(&str) -> bool,
}

#[derive(Serialize)]
struct JournalRow<'a> {
    id: &'a str,
    answer: &'a str,
    answerer: &'a str,
    model_hash: &'a str,
    data_hash: &'a str,
}

impl Journal {
    /// Opens or begins the file, and gives the replies that it holds. A file that it refuses is left as it was.
    pub fn resume(path: &Path, index: &QuestionIndex, model_hash: &str) -> Result<(Self, HashMap<String, Reply>)> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).in_file(folder)?;
        }
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path).in_file(path)?;
        if !file.metadata().in_file(path)?.is_file() {
            return Err(Error::file(path, "is not a plain file, so it could not be resumed from"));
        }
        // A file system without locks is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::file(path, "another evaluation is writing it; wait, or choose another file"));
        }
        let mut content = Vec::new();
        file.read_to_end(&mut content).in_file(path)?;
        let whole = without_torn_row(&content);
        let rows = rows::parse(path, whole, index)?;
        for row in &rows {
            let fault = if row.model_hash.as_deref() != Some(model_hash) {
                "it is another model's reply"
            } else if row.data_hash.as_ref() != Some(&index.data_hash) {
                "it does not record which pictures it is about"
            } else {
                continue;
            };
            let advice = "choose another file, or score this one with --predictions";
            return Err(Error::file(path, format!("line {}: {fault}; {advice}", row.number)));
        }
        file.set_len(whole.len() as u64).and_then(|()| file.seek(SeekFrom::End(0))).in_file(path)?;
        if whole.last().is_some_and(|&byte| byte != b'\n') {
            file.write_all(b"\n").in_file(path)?;
        }
        let (model_hash, data_hash) = (model_hash.to_owned(), index.data_hash.clone());
        let replies = rows.into_iter().map(|row| (row.id, row.reply)).collect();
        Ok((Self { path: path.to_owned(), file, model_hash, data_hash, keeps: |_| true }, replies))
    }

    /// A failure is not written, so that the next run asks again.
    pub fn add(&mut self, id: &str, reply: &Reply) -> Result<()> {
        let Reply::Answered { text, answerer } = reply else { return Ok(()) };
        let Self { path, file, model_hash, data_hash, keeps } = self;
        if !keeps(text) {
            return Ok(());
        }
        let entry = JournalRow { id, answer: text, answerer, model_hash, data_hash };
        let line = serde_json::to_string(&entry).in_file(&path)? + "\n";
        file.write_all(line.as_bytes()).in_file(path)
    }
}

/// Leaves out a last row that an interruption cut short.
fn without_torn_row(content: &[u8]) -> &[u8] {
    let (whole, last) = content.split_at(content.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let is_ours = last.starts_with(ROW_START) || ROW_START.starts_with(last);
    if is_ours && serde_json::from_slice::<IgnoredAny>(last).is_err() { whole } else { content }
}
