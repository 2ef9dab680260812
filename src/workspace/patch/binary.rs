//! Git's binary patches: deflated content, or a delta, in lines of base 85.

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::Reader;
use crate::base::hex;
use crate::workspace::{Reason, WriteRefusal};

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line's first character says how many bytes it holds, from one on.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Debug)]
pub enum Data {
    Literal(Vec<u8>),
    Delta(Vec<u8>),
    /// The diff only says that the files differ.
    Withheld,
}

/// Git's id for `content`, in a repository that uses SHA-1.
pub fn id(content: &[u8]) -> String {
    id_by::<Sha1>(content)
}

pub fn has_id(content: &[u8], start: &str) -> bool {
    id(content).starts_with(start) || id_by::<Sha256>(content).starts_with(start)
}

fn id_by<D: Digest>(content: &[u8]) -> String {
    hex(&D::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize())
}

/// What follows `GIT binary patch`. The second block, for going back, is not needed.
pub(super) fn read(reader: &mut Reader) -> Result<Data, WriteRefusal> {
    let mut blocks = Vec::new();
    loop {
        let kind = match () {
            () if reader.take("literal ").is_some() => Data::Literal,
            () if reader.take("delta ").is_some() => Data::Delta,
            () => return blocks.into_iter().next().ok_or_else(|| reader.fault("is followed by no data")),
        };
        let mut deflated = Vec::new();
        while let Some(line) = reader.advance().filter(|it| !it.is_empty()) {
            deflated.extend(decode(line.as_bytes()).ok_or_else(|| reader.fault("is not git's base 85"))?);
        }
        blocks.push(kind(deflated));
    }
}

pub fn write(patch: &mut String, content: &[u8]) {
    *patch += &format!("literal {}\n", content.len());
    for line in compress_to_vec_zlib(content, 1).chunks(LENGTHS.len()) {
        patch.push(LENGTHS[line.len() - 1].into());
        for group in line.chunks(4) {
            let number = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
            patch.extend((0..5).rev().map(|power| char::from(DIGITS[(number / 85_u32.pow(power) % 85) as usize])));
        }
        patch.push('\n');
    }
    patch.push('\n');
}

fn decode(line: &[u8]) -> Option<Vec<u8>> {
    let (length, digits) = line.split_first()?;
    let (groups, []) = digits.as_chunks::<5>() else { return None };
    let add = |number: u32, digit: &u8| number.checked_mul(85)?.checked_add(memchr::memchr(*digit, DIGITS)? as u32);
    let numbers = groups.iter().map(|group| group.iter().try_fold(0, add).map(u32::to_be_bytes));
    Some(numbers.collect::<Option<Vec<_>>>()?.concat().get(..=memchr::memchr(*length, LENGTHS)?)?.to_vec())
}

impl Data {
    pub fn apply(&self, old: &[u8], room: u64) -> Result<Vec<u8>, WriteRefusal> {
        let room = usize::try_from(room).unwrap_or(usize::MAX);
        let inflated = |deflated| decompress_to_vec_zlib_with_limit(deflated, room).ok();
        let (new, problem) = match self {
            Self::Withheld => (None, "the patch has no content for this binary file; make it with `git diff --binary`"),
            Self::Literal(data) => (inflated(data), "its binary data is damaged, or longer than limits.file_bytes"),
            Self::Delta(data) => (
                inflated(data).and_then(|delta| follow_delta(&delta, old, room)),
                "its binary delta is damaged, or gives more than limits.file_bytes",
            ),
        };
        new.ok_or_else(|| WriteRefusal::new(Reason::InvalidChange, problem))
    }
}

/// A delta has the two sizes, and then orders to copy a part of `old` or to insert bytes of its own.
fn follow_delta(mut delta: &[u8], old: &[u8], room: usize) -> Option<Vec<u8>> {
    let mut size = || {
        let digits = delta.split_off(..=delta.iter().take(8).position(|it| it & 0x80 == 0)?)?;
        usize::try_from(digits.iter().rev().fold(0, |size, it| size << 7 | u64::from(it & 0x7f))).ok()
    };
    let (_, size) = (size().filter(|it| *it == old.len())?, size().filter(|it| *it <= room)?);
    let mut new = Vec::new();
    while let Some(&order) = delta.split_off_first().filter(|_| new.len() < size) {
        if order & 0x80 == 0 {
            new.extend(delta.split_off(..order.into())?);
            continue;
        }
        // Its other bits say which bytes of the offset and of the length follow.
        let mut number = |bits: std::ops::Range<u8>| {
            let mut present = bits.enumerate().filter(|(_, bit)| order >> bit & 1 == 1);
            present.try_fold(0, |number, (at, _)| Some(number | usize::from(*delta.split_off_first()?) << (8 * at)))
        };
        let (offset, length) = (number(0..4)?, number(4..7)?);
        new.extend(old.get(offset..)?.get(..if length == 0 { 1 << 16 } else { length })?);
    }
    (new.len() == size).then_some(new)
}
