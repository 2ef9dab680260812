//! The stored form of a snapshot.
//!
//! A folder's listing is the line `cellgate folder 1` and then, in the byte order of the names,
//! `KIND MODE HASH NAME` and a NUL for each entry. The mode is three octal digits. The hash names:
//!
//! - `d`, a folder: its listing.
//! - `f`, a file of at most 4 MiB: its content.
//! - `c`, a larger file: a list of the hashes of its 4 MiB chunks, one a line.
//! - `l`, a link: its target.
//!
//! A listing may come from another machine, so nothing in one is believed until it is checked.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::journal::View;
use crate::journal::{JournalError, Result, blobs};
use crate::workspace::is_hidden;

pub const CHUNK_BYTES: u64 = 4 << 20;
const HEADER: &[u8] = b"cellgate folder 1\n";
const BEFORE_NAME: usize = "f 644 ".len() + 64 + 1;
/// These stop a forged snapshot whose few listings unfold into endless folders.
const MOST_DEPTH: usize = 256;
const MOST_ENTRIES: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn parse(digits: &[u8]) -> Result<Self> {
        let value = |digit: u8| match digit {
            b'0'..=b'9' => Some(digit - b'0'),
            b'a'..=b'f' => Some(digit - b'a' + 10),
            _ => None,
        };
        let bytes = digits.chunks(2).map(|pair| Some(value(pair[0])? << 4 | value(*pair.get(1)?)?));
        let hash = bytes.collect::<Option<Vec<_>>>().and_then(|bytes| bytes.try_into().ok());
        hash.map(Self).ok_or_else(|| damaged("it names a blob by something that is no hash"))
    }

    fn digits(&self) -> [u8; 64] {
        std::array::from_fn(|at| b"0123456789abcdef"[usize::from(self.0[at / 2] >> (4 - at % 2 * 4) & 0xf)])
    }

    /// The blob, verified.
    pub fn load(&self, view: View) -> Result<Vec<u8>> {
        blobs::get(view, &self.to_string())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&String::from_utf8_lossy(&self.digits()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum NodeKind {
    Folder = b'd',
    File = b'f',
    Chunked = b'c',
    Link = b'l',
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub kind: NodeKind,
    /// A file's permission bits. Folders and links have none.
    pub mode: u32,
    pub hash: Hash,
}

pub fn damaged(how: &str) -> JournalError {
    JournalError::Damaged(format!("a snapshot is not well formed: {how}"))
}

pub fn encode(entries: &mut [(&[u8], Node)]) -> Vec<u8> {
    entries.sort_by_key(|(name, _)| *name);
    let mut listing = HEADER.to_vec();
    for (name, Node { kind, mode, hash }) in entries {
        let [user, group, others] = [6, 3, 0].map(|shift| b'0' + (*mode >> shift & 7) as u8);
        for part in [&[*kind as u8, b' ', user, group, others, b' '][..], &hash.digits(), b" ", name, b"\0"] {
            listing.extend_from_slice(part);
        }
    }
    listing
}

pub fn decode(listing: &[u8]) -> Result<Vec<(&[u8], Node)>> {
    let records = listing.strip_prefix(HEADER).ok_or_else(|| damaged("a folder's listing has an unknown format"))?;
    let mut entries: Vec<(&[u8], Node)> = Vec::new();
    for record in records.split_inclusive(|byte| *byte == 0) {
        let parts = record.strip_suffix(b"\0").and_then(|it| it.split_at_checked(BEFORE_NAME));
        let Some(([kind, b' ', user, group, others, b' ', hash @ .., b' '], name)) = parts else {
            return Err(damaged("an entry is cut short"));
        };
        let kind = [NodeKind::Folder, NodeKind::File, NodeKind::Chunked, NodeKind::Link]
            .into_iter()
            .find(|it| *it as u8 == *kind);
        let mode =
            [user, group, others].iter().try_fold(0, |mode, digit| Some(mode << 3 | char::from(**digit).to_digit(8)?));
        let (kind, mode) = kind.zip(mode).ok_or_else(|| damaged("an entry has an unknown kind or mode"))?;
        let is_plain = !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/');
        if !is_plain
            || is_hidden(OsStr::from_bytes(name).as_ref())
            || entries.last().is_some_and(|(last, _)| *last >= name)
        {
            return Err(damaged(&format!("it may not hold the name {:?}", String::from_utf8_lossy(name))));
        }
        entries.push((name, Node { kind, mode, hash: Hash::parse(hash)? }));
    }
    Ok(entries)
}

pub fn encode_chunks(chunks: &[Hash]) -> Vec<u8> {
    chunks.iter().flat_map(|hash| hash.digits().into_iter().chain([b'\n'])).collect()
}

pub fn decode_chunks(list: &[u8]) -> Result<Vec<Hash>> {
    list.chunks(65).map(|line| Hash::parse(line.strip_suffix(b"\n").unwrap_or_default())).collect()
}

/// A path at which two snapshots differ.
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

/// Every difference between two root listings, each folder before what is in it. A subtree that is
/// the same in both is never read. `load` gives a listing by its hash.
pub fn compare(old: Option<Hash>, new: Hash, load: &dyn Fn(&Hash) -> Result<Vec<u8>>) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    let mut folders = vec![(PathBuf::new(), old, Some(new), 0)];
    while let Some((folder, old, new, depth)) = folders.pop() {
        if old == new {
            continue;
        }
        if depth > MOST_DEPTH || changes.len() > MOST_ENTRIES {
            return Err(damaged("it is too deep or too large"));
        }
        let [old, new] = [old, new].map(|hash| hash.as_ref().map_or(Ok(HEADER.to_vec()), load));
        let (old, new) = (old?, new?);
        let mut pairs = std::collections::BTreeMap::<&[u8], (Option<Node>, Option<Node>)>::new();
        pairs.extend(decode(&old)?.into_iter().map(|(name, node)| (name, (Some(node), None))));
        decode(&new)?.into_iter().for_each(|(name, node)| pairs.entry(name).or_default().1 = Some(node));
        for (name, (old, new)) in pairs.into_iter().filter(|(_, (old, new))| old != new) {
            let path = folder.join(Path::new(OsStr::from_bytes(name)));
            let listing = |node: Option<Node>| node.filter(|it| it.kind == NodeKind::Folder).map(|it| it.hash);
            folders.push((path.clone(), listing(old), listing(new), depth + 1));
            changes.push(Change { path, old, new });
        }
    }
    Ok(changes)
}
