//! Tools that start, watch and stop validators.

use super::Catalogue;

pub fn register(_catalogue: &mut Catalogue) {}
