//! Brings one file from the hub, going on from whatever an earlier attempt or run has left.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use ureq::http::{Response, StatusCode, header};
use ureq::{Body, Error};
use worldflow_core::InFile;
use worldflow_core::files::{digest_of_file, hexadecimal};
use worldflow_core::http::{Fault, Kind, with_retries};

use super::remote::{Remote, RemoteFile};

pub(super) struct Transfer<'a> {
    pub remote: &'a Remote<'a>,
    pub commit: &'a str,
    pub entry: &'a RemoteFile,
    /// Where it grows. Its name has the hash of the content, so that only the same file is ever added to it.
    pub unfinished: &'a Path,
    /// Is told how many bytes are there.
    pub report: &'a dyn Fn(u64),
}

impl Transfer<'_> {
    /// Makes `blob`, only once it is known to be the whole file.
    pub fn finish(&self, blob: &Path) -> Result<(), Fault> {
        let file = self.on_disk(File::options().append(true).create(true).open(self.unfinished))?;
        // Only a checksum could show that two pieces belong together, and a file that has none is small.
        let resumes = self.entry.sha256().is_some();
        if !resumes || self.length(&file)? > self.entry.size {
            self.cut(0)?;
        }
        while let before = self.length(&file)?
            && before < self.entry.size
        {
            with_retries(|| match self.append(&file, before) {
                // A long download may break any number of times, as long as it gets further.
                Err(fault) if fault.is_passing() && resumes && self.length(&file)? > before => Ok(()),
                Err(fault) if fault.kind == Kind::Disk => Err(fault),
                Err(fault) => self.cut(before).and(Err(fault)),
                Ok(()) => Ok(()),
            })?;
        }
        if let Some(expected) = self.entry.sha256()
            && hexadecimal(&self.on_disk(digest_of_file(self.unfinished))?) != expected
        {
            self.on_disk(fs::remove_file(self.unfinished))?;
            return Err(self.something_else());
        }
        self.on_disk(file.sync_all().and_then(|()| fs::rename(self.unfinished, blob)))
    }

    /// One attempt at all that follows the first `start` bytes.
    fn append(&self, mut file: &File, start: u64) -> Result<(), Fault> {
        let response = self.remote.content(self.commit, self.entry, start)?;
        let first = self.first_byte(&response, start).ok_or_else(|| self.something_else())?;
        let (mut body, mut chunk, mut length) = (response.into_body().into_reader(), vec![0; 1 << 17], start);
        io::copy(&mut body.by_ref().take(start - first), &mut io::sink()).map_err(Error::from)?;
        loop {
            (self.report)(length);
            let count = body.read(&mut chunk).map_err(Error::from)?;
            length += count as u64;
            if length > self.entry.size {
                return Err(self.something_else());
            }
            if count == 0 {
                return if length == self.entry.size { Ok(()) } else { Err(self.something_else()) };
            }
            self.on_disk(file.write_all(&chunk[..count]))?;
        }
    }

    /// Where in the file the body begins, unless the headers show that it is not what was asked for.
    fn first_byte(&self, response: &Response<Body>, start: u64) -> Option<u64> {
        let size = self.entry.size;
        if response.status() == StatusCode::PARTIAL_CONTENT {
            let range = response.headers().get(header::CONTENT_RANGE)?;
            return (*range == format!("bytes {start}-{}/{size}", size - 1)).then_some(start);
        }
        response.body().content_length().is_none_or(|length| length == size).then_some(0)
    }

    fn something_else(&self) -> Fault {
        Fault::unusable(format!("the hub sent something else in place of {}; try again later", self.entry.name))
    }

    fn length(&self, file: &File) -> Result<u64, Fault> {
        Ok(self.on_disk(file.metadata())?.len())
    }

    fn cut(&self, length: u64) -> Result<(), Fault> {
        self.on_disk(File::options().write(true).open(self.unfinished).and_then(|file| file.set_len(length)))
    }

    fn on_disk<T>(&self, outcome: io::Result<T>) -> Result<T, Fault> {
        let unwritable = |error| Fault { kind: Kind::Disk, reason: format!("the cache cannot take it: {error}") };
        outcome.in_file(self.unfinished).map_err(unwritable)
    }
}
