//! Finishing a transaction whose owner is gone, from what the disk shows.

use std::io;

use super::{Found, Setback, Spot, Transaction, at, setback};
use crate::workspace::paths::folders_above;
use crate::workspace::{FileChange, Stamp};

impl Transaction<'_> {
    /// The paths at which there is something that this write neither found nor made.
    pub fn foreign_paths(&self) -> Result<Vec<String>, Setback> {
        let mut foreign = Vec::new();
        for (index, file) in self.batch.files.iter().enumerate() {
            let is_ours = || {
                let found = self.look(file)?;
                if !found.is(&file.new) {
                    return Ok(found.holds(&file.old));
                }
                // The owner may have died just after displacing another program's save.
                let Ok(spare) = self.spare(index) else { return Ok(true) };
                let spare = spare.look()?;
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
                let spare = self.spare(index).ok().map(|it| it.look()).transpose()?;
                // A deletion that happened left the old file at the spare name.
                let is_waiting = spare.is_some_and(|it| file.shows(&it, &file.new))
                    && (file.new.is_some() || reached == Some(index + 1));
                io::Result::Ok(!is_waiting && !file.shows(&self.look(file)?, &file.old))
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
        self.for_each_spare(|file, spare| {
            for spot in Spot::at(self.workspace, &file.path).iter().chain([spare]) {
                let found = spot.look()?;
                if matches!(found, Found::Content(_)) && !found.holds(&file.old) && !found.holds(&file.new) {
                    let mut bytes = Vec::new();
                    spot.scan(|more| bytes.extend_from_slice(more))?;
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
        let mut files: Vec<_> = self.batch.files.iter().enumerate().collect();
        // What goes may stand in the way of what comes.
        files.sort_by_key(|(_, file)| side(file).is_some());
        for (index, file) in files {
            let outgoing = match self.look(file).map_err(at(&file.path))? {
                found if file.shows(&found, side(file)) => continue,
                Found::Nothing => None,
                Found::Content(stamp) if side(file).as_ref().is_some_and(|it| it.hash == stamp.hash) => Some(stamp),
                Found::Content(stamp) if is_saved(&stamp.hash) => Some(stamp),
                _ => return Err(Setback::Conflict(file.path.clone())),
            };
            self.make_folders(self.workspace.missing_folders(folders_above(&file.path), &self.pivots).iter())?;
            self.spare(index).and_then(|spare| self.restage(file, side(file), &spare)).map_err(at(&file.path))?;
            self.swap(index, &outgoing, side(file)).map_err(|error| setback(file, error))?;
        }
        Ok(())
    }

    fn look(&self, file: &FileChange) -> io::Result<Found> {
        self.workspace.look(&file.path, &self.pivots)
    }
}
