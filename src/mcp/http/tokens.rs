//! A workspace's bearer tokens: one file each in the state folder, holding only a digest. All calls block.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::base::create_private_folder;
use crate::base::{hex, now_ms, sha256_hex, shorten};
use crate::cell::Scope;
use crate::project::Project;

/// Lets a secret scanner know a token when it sees one.
const PREFIX: &str = "cellgate_";

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("`{0}` cannot name a token: a name takes 1 to 64 letters, digits, `_` and `-`")]
    BadName(String),
    #[error("there is already a token `{0}`; revoke it, or choose another name")]
    Exists(String),
    #[error("this workspace has no token `{0}`; `cellgate token list` shows its tokens")]
    NotFound(String),
    #[error("cannot use the tokens in {}: {cause}", folder.display())]
    Io { folder: PathBuf, cause: io::Error },
}

#[derive(Serialize, Deserialize)]
pub struct Token {
    pub name: String,
    pub scopes: Vec<Scope>,
    pub created_ms: i64,
    /// The secret is 256 random bits, so a slow hash would add nothing.
    pub sha256: String,
}

#[derive(Clone)]
pub struct Tokens {
    folder: PathBuf,
}

impl Tokens {
    pub fn of(project: &Project) -> Self {
        Self { folder: project.state.entry(crate::base::Area::Tokens, &project.identity.workspace) }
    }

    /// Gives the secret, which is kept nowhere.
    pub fn create(&self, name: &str, scopes: Vec<Scope>) -> Result<String, TokenError> {
        let path = self.path(name)?;
        create_private_folder(&self.folder).map_err(|cause| self.fault(cause))?;
        let store = || {
            let mut random = [0; 32];
            getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
            let secret = format!("{PREFIX}{}", hex(&random));
            let token =
                Token { name: name.into(), scopes, created_ms: now_ms(), sha256: sha256_hex(secret.as_bytes()) };
            let file = tempfile::NamedTempFile::new_in(&self.folder)?;
            serde_json::to_writer(&file, &token)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
            self.sync().map(|()| secret)
        };
        store().map_err(|cause: io::Error| match cause.kind() {
            ErrorKind::AlreadyExists => TokenError::Exists(name.into()),
            _ => self.fault(cause),
        })
    }

    pub fn revoke(&self, name: &str) -> Result<(), TokenError> {
        fs::remove_file(self.path(name)?).and_then(|()| self.sync()).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => TokenError::NotFound(name.into()),
            _ => self.fault(cause),
        })
    }

    /// In order of name. A file that cannot be read as a token grants nothing.
    pub fn list(&self) -> Result<Vec<Token>, TokenError> {
        let entries = match fs::read_dir(&self.folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| self.fault(cause))?,
        };
        let paths = entries.flatten().map(|entry| entry.path()).filter(|it| it.extension() == Some("json".as_ref()));
        let mut tokens: Vec<Token> = paths.filter_map(|it| serde_json::from_slice(&fs::read(it).ok()?).ok()).collect();
        tokens.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tokens)
    }

    /// Compares with every token, each in constant time.
    pub fn find(&self, secret: &str) -> Result<Option<Token>, TokenError> {
        let (digest, mut tokens) = (sha256_hex(secret.as_bytes()), self.list()?);
        tokens.retain(|token| token.sha256.as_bytes().ct_eq(digest.as_bytes()).into());
        Ok(tokens.pop())
    }

    fn path(&self, name: &str) -> Result<PathBuf, TokenError> {
        let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '-'));
        if !is_plain || !(1..=64).contains(&name.len()) {
            return Err(TokenError::BadName(shorten(name, 80)));
        }
        Ok(self.folder.join(format!("{name}.json")))
    }

    /// A revoked token must not come back after a power cut.
    fn sync(&self) -> io::Result<()> {
        fs::File::open(&self.folder)?.sync_all()
    }

    fn fault(&self, cause: io::Error) -> TokenError {
        TokenError::Io { folder: self.folder.clone(), cause }
    }
}
