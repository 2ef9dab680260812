//! Tools that read and change files.

use super::Catalogue;

pub fn register(_catalogue: &mut Catalogue) {}
