//! A file's bytes, read by the operating system as they are touched.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};

use memmap2::Mmap;

#[derive(Debug)]
pub enum Mapping {
    File(Mmap),
    /// Part of the program's own file.
    Embedded(&'static [u8]),
}

impl Mapping {
    pub fn new(file: &File) -> io::Result<Self> {
        // SAFETY: the bytes must not change while they are mapped. This program and the hub's client replace a file
        // by renaming another over it, which leaves them as they were. Tests compare it with `fs::read`.
        unsafe { Mmap::map(file) }.map(Self::File)
    }

    /// Lets go of the memory that `range` takes. Its bytes are read again if they are touched again.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, range: Range<usize>) {
        let Self::File(mapped) = self else { return };
        // SAFETY: the mapping is shared and read-only, so its pages come back from the file unchanged.
        #[cfg(unix)]
        unsafe { mapped.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len()) }.ok();
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::File(mapped) => mapped,
            Self::Embedded(bytes) => bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_matches_its_reference_even_once_it_is_released_and_its_file_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("bytes");
        std::fs::write(&path, (0..20_000).map(|place| (place % 251) as u8).collect::<Vec<_>>()).unwrap();
        let (mapping, expected) = (Mapping::new(&File::open(&path).unwrap()).unwrap(), std::fs::read(&path).unwrap());
        assert_eq!(*mapping, expected);
        mapping.release(100..15_000);
        worldflow_core::files::write_atomically(&path, b"other").unwrap();
        assert_eq!(*mapping, expected);
    }
}
