//! A writable view: commands write as they like, and what is kept is decided afterwards.
//!
//! With mounts, their changes collect in an overlay's upper folder. Without, a broker makes them in place and notes
//! them in a ledger. Either way [`Fates`] judges each, and the harvest leaves the workspace as they say.

mod fate;
mod harvest;
mod ledger;
mod upper;

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

pub use fate::{CACHE_TAG, Fates, ignores_itself, is_bytecode, is_closed, reserved_names};
pub use harvest::{Leavings, is_program, is_same};
pub use upper::{is_opaque, names_in};

use crate::base::{
    Area, Claim, StateFolder, WorkspaceId, changed_at, create_private_folder, lock, random_id, remove, sha256_hex,
};
use crate::sandbox::loan::Ledger;
use crate::sandbox::reach::Overlay;
use harvest::Harvest;
use ledger::Lent;

/// Marks a view whose commands could reach the workspace's own folders, and holds the path that it then had.
const IN_PLACE: &str = "in-place";
const LEDGER: &str = "ledger";
/// The overlays' folders, or a link to where they are.
const LAYERS: &str = "layers";

/// What the commands of one job have written. It is removed when dropped.
pub struct View {
    claim: Claim,
    root: PathBuf,
    /// Where originals go that cannot be put back.
    refuge: PathBuf,
    making: Mutex<()>,
}

impl View {
    /// A new view of the workspace at `root`. One that is `in_place` is tidied up even if this process dies.
    pub fn open(state: &StateFolder, workspace: &WorkspaceId, root: &Path, in_place: bool) -> io::Result<Self> {
        let claim = Claim::take(state.entry(Area::Views, workspace).join(random_id()))?;
        create_private_folder(claim.folder())?;
        if in_place {
            fs::write(claim.folder().join(IN_PLACE), root.as_os_str().as_bytes())?;
        }
        Ok(Self::of(state, claim, root))
    }

    /// The views whose jobs died, and that may have left something in the workspace.
    pub fn abandoned(state: &StateFolder, workspace: &WorkspaceId, root: &Path) -> Vec<Self> {
        let views = Claim::abandoned(&state.entry(Area::Views, workspace)).map(|claim| Self::of(state, claim, root));
        views.filter(|view| view.part(IN_PLACE).exists()).collect()
    }

    fn of(state: &StateFolder, claim: Claim, root: &Path) -> Self {
        let refuge = state.area(Area::Rescued).join(claim.folder().file_name().unwrap_or_default());
        Self { claim, root: root.into(), refuge, making: Mutex::default() }
    }

    /// An overlay that shows `lower` at the path `place`. Each later one for that place starts with its changes.
    pub fn overlay(&self, lower: &Path, place: &Path) -> io::Result<Overlay> {
        let _making = lock(&self.making);
        let layers = self.layers()?;
        let (upper, work) = (layers.join(name_for(place)), layers.join(random_id()));
        if !upper.exists() {
            // The overlay's top folder takes its mode and its owner from this one.
            let shown = lower.metadata()?;
            fs::create_dir(&upper)?;
            fs::set_permissions(&upper, shown.permissions())?;
            let _ = chown(&upper, Some(shown.uid()), Some(shown.gid()));
        }
        fs::create_dir(&work)?;
        Ok(Overlay { lower: lower.into(), upper, work })
    }

    /// The folder that has all that was written to the overlay at `place`, if there was one.
    pub fn upper(&self, place: &Path) -> PathBuf {
        self.part(LAYERS).join(name_for(place))
    }

    /// Whether a command has removed what was at `inside` in the workspace's overlay, even to make it again.
    pub fn has_removed(&self, inside: &Path) -> bool {
        let upper = self.upper(&self.root);
        let mut way = inside.ancestors().filter(|it| !it.as_os_str().is_empty()).map(|it| upper.join(it));
        way.any(|path| path.symlink_metadata().is_ok_and(|it| !it.is_dir() || is_opaque(&path)))
    }

    pub fn ledger(&self) -> io::Result<Ledger> {
        create_private_folder(&self.part(LEDGER)).map(|()| Ledger(self.part(LEDGER)))
    }

    /// A file that stands for `original` until the job ends, and that begins as `content`.
    pub fn stand_in(&self, original: &Path, content: &[u8]) -> io::Result<PathBuf> {
        let (_making, file) = (lock(&self.making), self.part(&name_for(original)));
        if !file.exists() {
            fs::write(&file, content)?;
        }
        Ok(file)
    }

    /// Gives each change its fate. `tree` holds the files that the commands were shown.
    pub fn harvest(&self, tree: &Path, fates: Fates) -> Leavings {
        self.gather(tree, fates, false)
    }

    /// The harvest of an abandoned view. It only takes back, and spares what has changed since the job died.
    pub fn recover(&self, fates: Fates) -> Leavings {
        self.gather(&self.root, fates, true)
    }

    /// By the file system's clock. Only a view that is in place has it.
    pub fn began(&self) -> Option<SystemTime> {
        self.part(IN_PLACE).metadata().ok().map(|it| changed_at(&it))
    }

    fn gather(&self, tree: &Path, fates: Fates, is_late: bool) -> Leavings {
        let mut harvest = Harvest::new(fates, self.began());
        let upper = self.upper(&self.root);
        if upper.exists() {
            harvest.take_upper(tree, &upper, self.began().filter(|_| !is_late));
        }
        if self.part(LEDGER).exists() {
            // The workspace may have been moved since its job was lost.
            let old_root = fs::read(self.part(IN_PLACE)).ok().filter(|_| is_late).map(OsString::from_vec);
            let refuge = Some(&*self.refuge).filter(|_| tree == self.root);
            let lent = Lent { tree, known_as: old_root.as_ref().map_or(tree, Path::new), refuge };
            harvest.settle_loan(lent, &Ledger(self.part(LEDGER)), is_late);
        }
        harvest.leavings
    }

    fn layers(&self) -> io::Result<PathBuf> {
        let layers = self.part(LAYERS);
        if layers.symlink_metadata().is_err() {
            let suits = |folder: &Path| upper::can_lie_in(folder) && !folder.starts_with(&self.root);
            let others = [std::env::temp_dir(), "/dev/shm".into()].into_iter().filter_map(|it| it.canonicalize().ok());
            match others.filter(|_| !suits(self.claim.folder())).find(|it| suits(it)) {
                Some(other) => {
                    let elsewhere = other.join(format!("cellgate-{}", random_id()));
                    symlink(&elsewhere, &layers).and_then(|()| create_private_folder(&elsewhere))?;
                }
                None => fs::create_dir(&layers)?,
            }
        }
        layers.canonicalize()
    }

    fn part(&self, name: &str) -> PathBuf {
        self.claim.folder().join(name)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let _ = remove_layers(&self.claim).and_then(|()| self.claim.remove());
    }
}

fn remove_layers(claim: &Claim) -> io::Result<()> {
    claim.folder().join(LAYERS).read_link().map_or(Ok(()), |elsewhere| remove(&elsewhere))
}

fn name_for(path: &Path) -> String {
    sha256_hex(path.as_os_str().as_bytes())[..16].into()
}

/// Removes the views of jobs that died, but for those that the next job in their workspace must tidy up after.
pub fn sweep(state: &StateFolder) {
    let workspaces = state.area(Area::Views).read_dir().into_iter().flatten().flatten();
    for claim in workspaces.flat_map(|it| Claim::abandoned(&it.path())) {
        if !claim.folder().join(IN_PLACE).exists() {
            let _ = remove_layers(&claim).and_then(|()| claim.remove());
        }
    }
}
