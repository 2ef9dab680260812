//! The rules for the project itself.

use std::io;
use std::path::Path;

use super::copy::FrozenCopy;
use super::machine::hide_if_it_holds_a_login;
use super::writable::Writable;
use super::{Layout, Purpose, Survey};
use crate::confine::Launch;
use crate::confine::environment::Environment;
use crate::confine::terms::View;
use crate::sandbox::placeholders::{self, Kind};
use crate::sandbox::reach::{Grant, Reach};

impl Layout {
    pub(super) fn add_source(
        &self,
        reach: &mut Reach,
        environment: &mut Environment,
        survey: &Survey,
        purpose: Purpose,
        launch: &Launch,
    ) -> io::Result<()> {
        let writable = || self.writable(survey, &self.cwd(launch));
        let writable = match purpose {
            _ if self.terms.view == View::ReadOnly => Writable::default(),
            Purpose::Command => writable()?,
            Purpose::Download(_) => Writable { lock_files: writable()?.lock_files, ..Writable::default() },
        };
        match self.frozen.as_ref().map(|frozen| FrozenCopy { layout: self, frozen, survey, writable: &writable }) {
            None => self.add_live(reach, &writable),
            Some(copy) if self.terms.mounts_snapshot() => copy.mount(reach, launch)?,
            Some(copy) => copy.link(reach, environment)?,
        }
        survey.kept.iter().for_each(|path| reach.freeze(path));
        survey.secrets.iter().for_each(|path| reach.set(path, Grant::Hidden));
        if let Some(git) = &survey.git_folder {
            hide_if_it_holds_a_login(reach, &git.join("config"));
        }
        Ok(())
    }

    fn add_live(&self, reach: &mut Reach, writable: &Writable) {
        reach.set(&self.terms.root, Grant::Read);
        let Writable { folders, build_folders, lock_files, .. } = writable;
        for (paths, kind) in [(folders, Kind::Folder), (build_folders, Kind::BuildFolder), (lock_files, Kind::File)] {
            paths.iter().filter(|it| self.ensure(it, kind)).for_each(|it| reach.set(it, Grant::Write));
        }
    }

    /// A `readable` or `writable` path that lies in the workspace. Frozen source stays frozen.
    pub(super) fn add_configured_inside(&self, reach: &mut Reach, path: &Path, grant: Grant) -> io::Result<()> {
        let (inside, is_shown) = (self.inside(path), reach.governing(path).is_some_and(Grant::shows_files));
        let is_granted = match &self.frozen {
            _ if grant == Grant::Write && self.terms.view == View::ReadOnly => false,
            None if grant == Grant::Write => path.exists() || self.ensure(path, Kind::Folder),
            None => !is_shown,
            Some(frozen) if frozen.holds(inside) => false,
            Some(_) if !(path.exists() || grant == Grant::Write && self.ensure(path, Kind::Folder)) => false,
            Some(_) if grant == Grant::Read && is_shown && self.actual(path).exists() => false,
            Some(frozen) if self.terms.mounts_snapshot() => frozen.make_room(inside, path.is_dir())?,
            Some(frozen) => frozen.add_link(inside, path).map(|()| true)?,
        };
        if is_granted {
            reach.set(path, grant);
        }
        Ok(())
    }

    /// Makes a placeholder in the live workspace if need be. Says whether `path` can now be granted.
    pub(super) fn ensure(&self, path: &Path, kind: Kind) -> bool {
        let is_direct = path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent));
        is_direct && placeholders::ensure(&self.terms.folder(), path, kind)
    }
}
