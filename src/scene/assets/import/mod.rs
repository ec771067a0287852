//! The user's meshes.

use std::path::Path;

use super::Catalogue;
use crate::error::{Error, Result};

pub(super) fn add_listed(_: &mut Catalogue, folder: &Path) -> Result<String> {
    Err(Error::file(folder, "meshes cannot be read yet"))
}
