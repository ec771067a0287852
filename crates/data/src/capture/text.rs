//! Text files of numbers with `#` comments, as COLMAP and TUM have them.

use std::path::Path;

use worldflow_core::lines::{LINE_MEGABYTES, TextLine, lines};
use worldflow_core::{InFile, Result};

use super::Files;

/// What `parse` makes of each line that is no comment, given with its number.
pub(super) fn records<T>(
    files: &Files,
    file: &Path,
    mut parse: impl FnMut(usize, &str) -> Result<T, String>,
) -> Result<Vec<T>> {
    let mut records = Vec::new();
    for line in lines(files.open(file).in_file(file)?, LINE_MEGABYTES) {
        let TextLine { number, content } = line.in_file(file)?;
        if !content.as_ref().is_ok_and(|line| line.starts_with(b"#")) {
            let record = content.and_then(|line| parse(number, &String::from_utf8_lossy(&line)));
            records.push(record.map_err(|fault| format!("line {number}: {fault}")).in_file(file)?);
        }
    }
    Ok(records)
}

/// The first word, and the rest.
pub(super) fn word(line: &str) -> (&str, &str) {
    let is_gap = |letter: char| letter == ',' || letter.is_whitespace();
    let (word, rest) = line.split_once(is_gap).unwrap_or((line, ""));
    (word, rest.trim_start_matches(is_gap))
}

/// The numbers that a line starts with, and the rest, which may be a name with spaces.
pub(super) fn numbers<const N: usize>(mut line: &str) -> Option<([f64; N], &str)> {
    let mut numbers = [0.0; N];
    for number in &mut numbers {
        let (first, rest) = word(line);
        (*number, line) = (first.parse().ok().filter(|number: &f64| number.is_finite())?, rest);
    }
    Some((numbers, line))
}
