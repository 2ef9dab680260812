//! What a command gets of the machine: the system, the toolchains and the package caches.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::config::SandboxLevel;
use crate::confine::Launch;
use crate::confine::environment::Environment;
use crate::sandbox::reach::{Grant, Reach};
use crate::toolchains::{installations, needs, pairs};

const SYSTEM: &str = "\
    /bin /sbin /lib /lib32 /lib64 /libx32 /usr /etc /opt /sys /snap /nix/store /gnu/store /run/current-system \
    /var/lib/dpkg /var/cache/fontconfig /home/linuxbrew/.linuxbrew /etc/resolv.conf";
/// Root owns these, and needs no capability to read them.
const ROOTS_SECRETS: &str =
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/letsencrypt /etc/krb5.keytab";
/// These add to what each toolchain needs: version managers for any language, and languages that have no adapter.
const AT_HOME: &str = ".asdf .rbenv .sdkman .local/share/mise .m2/repository";
const PATH_VARIABLES: &str = "\
    ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR JAVA_HOME LD_LIBRARY_PATH LIBRARY_PATH PKG_CONFIG_PATH CPATH LIBCLANG_PATH \
    SSL_CERT_FILE SSL_CERT_DIR GIT_SSL_CAINFO";
const FOUND_UPWARDS: &str = ".tool-versions .editorconfig";

/// Hidden even where the home folder is not, as when it is the workspace.
const CREDENTIALS_AT_HOME: &str = "\
    .ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .config/gh .config/gcloud \
    .local/share/keyrings .password-store";
pub struct Machine {
    pub home: Option<PathBuf>,
}

fn at_home() -> impl Iterator<Item = &'static str> {
    AT_HOME.split(' ').chain(needs(|it| it.at_home))
}

/// Each variable that names a toolchain's own folder, with that folder.
fn toolchain_homes() -> impl Iterator<Item = (&'static str, PathBuf)> {
    installations().flat_map(|it| it.homes).filter_map(|(name, folder)| Some((name, folder?)))
}

pub fn is_always_visible(path: &Path) -> bool {
    SYSTEM.split(' ').chain(["/dev", "/proc"]).any(|folder| path.starts_with(folder))
}

fn installation_of(program: PathBuf) -> PathBuf {
    let above_bin = program.parent().filter(|it| it.ends_with("bin")).and_then(Path::parent);
    above_bin.filter(|it| !it.ends_with(".local")).map(Path::to_owned).unwrap_or(program)
}

fn is_system_programs(folder: &Path) -> bool {
    ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].iter().any(|it| folder == Path::new(it))
}

/// The links in a folder of programs. Those of the system's own packages lead to the system's folders.
fn links_in(folder: &Path) -> Vec<PathBuf> {
    if is_system_programs(folder) {
        return needs(|it| it.linked_programs).map(|name| folder.join(name)).filter(|it| it.is_symlink()).collect();
    }
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|it| it.file_type().is_ok_and(|it| it.is_symlink()))
        .map(|it| it.path())
        .filter(|it| it.is_file())
        .collect()
}

impl Machine {
    pub fn here() -> Self {
        let home = std::env::home_dir().filter(|it| it.is_absolute() && it.parent().is_some());
        Self { home: home.map(|it| it.canonicalize().unwrap_or(it)) }
    }

    /// Whether `folder` holds far more than any one project or toolchain.
    pub fn is_too_wide(&self, folder: &Path) -> bool {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let shared = [Path::new("/tmp"), Path::new("/var/tmp"), Path::new("/run"), Path::new("/home")];
        shared.into_iter().chain(self.home.as_deref()).any(|it| it.starts_with(&folder))
    }

    /// All that is reached outside the project at `root`.
    pub fn reach(&self, root: &Path, launch: &Launch, level: SandboxLevel) -> Reach {
        let mut reach = Reach::default();
        SYSTEM.split(' ').for_each(|folder| reach.follow(folder.as_ref(), Grant::Read));
        let private = if level == SandboxLevel::Full { Grant::Temporary } else { Grant::Hidden };
        for folder in [Path::new("/tmp"), Path::new("/var/tmp")].into_iter().chain(self.home.as_deref()) {
            reach.follow(folder, private.clone());
        }
        // A validator may be able to redirect a path in the workspace, so none of those is followed.
        let mut toolchains = self.toolchains(root, launch);
        toolchains.sort();
        toolchains.dedup();
        for path in toolchains.iter().filter(|it| !it.starts_with(root) && it.exists() && !self.is_too_wide(it)) {
            reach.follow(path, Grant::Read);
        }
        for folder in root.ancestors().skip(1) {
            let settings = FOUND_UPWARDS.split(' ').chain(needs(|it| it.found_upwards)).map(|name| folder.join(name));
            settings.filter(|it| it.is_file()).for_each(|it| reach.follow(&it, Grant::Read));
        }
        reach
    }

    fn toolchains(&self, root: &Path, launch: &Launch) -> Vec<PathBuf> {
        let paths_in = |name| std::env::split_paths(&std::env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
        let programs = BTreeSet::from_iter(paths_in("PATH"));
        // A `bin` beside a `lib` is an installation. `~/.local` looks like one, but holds user data too.
        let installations = programs.iter().filter(|it| it.ends_with("bin")).filter_map(|it| it.parent());
        let installations = installations.filter(|it| !it.ends_with(".local") && it.join("lib").is_dir());
        let mut found: Vec<PathBuf> = installations.map(Path::to_owned).collect();
        let is_named = |link: &Path| {
            needs(|it| it.linked_programs).any(|it| link.ends_with(it)) || launch.words().any(|it| link.ends_with(it))
        };
        for folder in programs.iter().filter(|it| it.is_absolute() && !it.starts_with(root)) {
            let is_shown_whole = !is_system_programs(folder) && !self.is_too_wide(folder);
            for link in links_in(folder) {
                // A program that nothing names gets its own file, and not the installation around it.
                found.extend(is_named(&link).then(|| link.canonicalize().ok()).flatten().map(installation_of));
                let leads_to_neighbour = link.read_link().is_ok_and(|it| it.iter().count() == 1);
                found.extend((!is_shown_whole || !leads_to_neighbour).then_some(link));
            }
        }
        found.extend(programs);
        found.extend(PATH_VARIABLES.split(' ').chain(needs(|it| it.path_variables)).flat_map(paths_in));
        found.extend(self.home.iter().flat_map(|home| at_home().map(|name| home.join(name))));
        found.extend(toolchain_homes().map(|(_, folder)| folder));
        found.retain(|it| it.is_absolute());
        found
    }

    /// Names what tools would look for under `$HOME`, which may be another folder for the command.
    pub fn point_at_toolchains(&self, environment: &mut Environment) {
        environment.extend(toolchain_homes().map(|(name, folder)| (name.into(), folder.into())));
        environment.extend(pairs(|it| it.settings).map(|(name, value)| (name.into(), value.into())));
    }

    pub fn credentials(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = installations().flat_map(|it| it.credentials).collect();
        paths.extend(self.home.iter().flat_map(|home| CREDENTIALS_AT_HOME.split(' ').map(|name| home.join(name))));
        if rustix::process::geteuid().is_root() {
            paths.extend(ROOTS_SECRETS.split(' ').map(PathBuf::from));
        }
        paths
    }

    /// A folder with `tmp` in it, and a `home` that links to the toolchains.
    pub fn private_folder(&self) -> io::Result<TempDir> {
        let private =
            tempfile::Builder::new().prefix("cellgate-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        ["home", "tmp"].iter().try_for_each(|name| fs::create_dir(private.path().join(name)))?;
        let Some(home) = &self.home else { return Ok(private) };
        for name in at_home().filter(|name| home.join(name).exists()) {
            let link = private.path().join("home").join(name);
            link.parent().map(fs::create_dir_all).transpose()?;
            std::os::unix::fs::symlink(home.join(name), link)?;
        }
        Ok(private)
    }
}
