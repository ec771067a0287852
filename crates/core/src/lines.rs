//! The lines of a JSONL file as people save it, with a byte-order mark, CRLF, blank lines or no final newline.

use std::io::{self, BufRead, Read};

use crate::files::refuse_utf16;

/// The most megabytes in a line, unless it may hold pictures.
pub const LINE_MEGABYTES: u64 = 16;

/// A line that is not blank.
pub struct TextLine {
    /// Counted from 1.
    pub number: usize,
    /// Or why it cannot be read.
    pub content: Result<Vec<u8>, String>,
}

/// Holds no more than `megabytes` of a line. After a line that is too long, it goes on with the next.
pub fn lines(mut file: impl BufRead, megabytes: u64) -> impl Iterator<Item = io::Result<TextLine>> {
    let (mut number, mut is_cut, most) = (0, false, megabytes << 20);
    let mut next = move || loop {
        if is_cut {
            file.skip_until(b'\n')?;
        }
        if number == 0 {
            refuse_utf16(file.fill_buf()?)?;
        }
        let mut line = Vec::new();
        if file.by_ref().take(most + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        (number, is_cut) = (number + 1, line.len() as u64 > most && !line.ends_with(b"\n"));
        let content = match line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii() {
            _ if is_cut => Err(format!("it is longer than the limit of {megabytes} MB")),
            [] => continue,
            content if str::from_utf8(content).is_err() => Err("it is not UTF-8; save the file so".to_owned()),
            content => Ok(content.to_vec()),
        };
        return Ok(Some(TextLine { number, content }));
    };
    std::iter::from_fn(move || next().transpose())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_blank_lines_are_dropped_and_a_line_that_is_too_long_spoils_no_other() {
        let file = ["\u{feff}a\r\n \r\n", &"b".repeat(1 << 20), "\n", &"c".repeat(3 << 20), "\n\nd"].concat();
        let read = lines(file.as_bytes(), 1).map(Result::unwrap);
        let read: Vec<_> = read.map(|line| (line.number, line.content.map(|content| content.len()))).collect();
        let long = Err("it is longer than the limit of 1 MB".to_owned());
        assert_eq!(read, [(1, Ok(1)), (3, Ok(1 << 20)), (4, long), (6, Ok(1))]);
    }

    #[test]
    fn a_line_that_never_ends_is_refused() {
        assert!(lines(io::BufReader::new(io::repeat(b'a')), 1).next().unwrap().unwrap().content.is_err());
    }
}
