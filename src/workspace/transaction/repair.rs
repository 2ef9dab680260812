//! Finishing a transaction whose owner is gone, from what the disk shows.

use std::io;

use super::{Found, Setback, Transaction, at, setback};
use crate::workspace::{FileChange, Stamp};

impl Transaction<'_> {
    /// The paths at which there is something that this write neither found nor made.
    pub fn foreign_paths(&self) -> Result<Vec<String>, Setback> {
        let mut foreign = Vec::new();
        for (index, file) in self.batch.files.iter().enumerate() {
            let is_ours = || {
                let found = self.workspace.look(&file.path)?;
                if !found.is(&file.new) {
                    return Ok(found.holds(&file.old));
                }
                // The owner may have died just after displacing another program's save.
                let Ok(slot) = self.slot(index) else { return Ok(true) };
                let spare = slot.look(&slot.spare)?;
                io::Result::Ok(spare == Found::Nothing || spare.holds(&file.old) || spare.holds(&file.new))
            };
            if !is_ours().map_err(at(&file.path))? {
                foreign.push(file.path.clone());
            }
        }
        Ok(foreign)
    }

    /// Makes old each file that this write made new. Ask for [`Transaction::foreign_paths`] first.
    ///
    /// Only the first `reached` files came to their turn. One that is new without its help is a person's save.
    pub fn roll_back(&self, reached: Option<usize>) -> Result<(), Setback> {
        for (index, file) in self.batch.files.iter().enumerate().take(reached.unwrap_or(usize::MAX)).rev() {
            let has_landed = || {
                let spare = self.slot(index).ok().map(|slot| slot.look(&slot.spare)).transpose()?;
                // A deletion that happened left the old file at the spare name.
                let is_waiting = spare.is_some_and(|it| file.shows(&it, &file.new))
                    && (file.new.is_some() || reached == Some(index + 1));
                io::Result::Ok(!is_waiting && !file.shows(&self.workspace.look(&file.path)?, &file.old))
            };
            if has_landed().map_err(at(&file.path))? {
                self.swap_back(index)?;
            }
        }
        Ok(())
    }

    /// The bytes at each path and its spare name that are on neither side of the write.
    pub fn foreign_contents(&self) -> Result<Vec<(String, Vec<u8>)>, Setback> {
        let mut contents = Vec::new();
        self.for_each_slot(|file, slot| {
            for name in [slot.name, &slot.spare] {
                let found = slot.look(name)?;
                if matches!(found, Found::Content(_)) && !found.holds(&file.old) && !found.holds(&file.new) {
                    let mut bytes = Vec::new();
                    slot.scan(name, |more| bytes.extend_from_slice(more))?;
                    contents.push((file.path.clone(), bytes));
                }
            }
            Ok(())
        })?;
        Ok(contents)
    }

    /// Makes each file its `side`. It displaces only what `is_saved` knows by its hash.
    pub fn force(
        &self,
        side: impl Fn(&FileChange) -> &Option<Stamp>,
        is_saved: impl Fn(&str) -> bool,
    ) -> Result<(), Setback> {
        for (index, file) in self.batch.files.iter().enumerate() {
            let outgoing = match self.workspace.look(&file.path).map_err(at(&file.path))? {
                found if file.shows(&found, side(file)) => continue,
                Found::Nothing => None,
                Found::Content(stamp) if side(file).as_ref().is_some_and(|it| it.hash == stamp.hash) => Some(stamp),
                Found::Content(stamp) if is_saved(&stamp.hash) => Some(stamp),
                _ => return Err(Setback::Conflict(file.path.clone())),
            };
            let vacancy = FileChange { old: outgoing.clone(), ..file.clone() };
            self.make_folders(&self.workspace.missing_folders(&[vacancy]))?;
            let slot = self.slot(index).map_err(at(&file.path))?;
            self.restage(file, side(file), &slot).map_err(at(&file.path))?;
            slot.swap(&outgoing, side(file)).map_err(|error| setback(file, error))?;
        }
        Ok(())
    }
}
