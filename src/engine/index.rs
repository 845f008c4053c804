//! The file in which an engine keeps what it has derived, as named sections of plain arrays.
//!
//! The arrays come first, then a table of contents in JSON, and then its length and checksum. An array is read into memory
//! and checked before it is used. A mapped file could change or shrink under a running query, and this one can't.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use bytemuck::Pod;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// Goes up with every change to what a section holds. An index of another layout is built again.
const LAYOUT: u32 = 1;
const FOOTER_BYTES: u64 = 16;
const LARGEST_CONTENTS: u64 = 64 << 20;
/// Few enough bytes that they are still in the cache when they are hashed.
const PIECE_BYTES: usize = 256 << 10;

/// Something that an index can hold.
pub trait Section: Sized + Send + Sync + 'static {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>);

    /// `None` if an array is damaged.
    fn read(stored: &mut SectionReader) -> Option<Self>;
}

/// The default has no file, and so derives whatever it is asked for.
#[derive(Default)]
pub struct Index {
    file: Option<File>,
    /// Where a finished index lies.
    path: Option<PathBuf>,
    sections: Mutex<HashMap<String, StoredSection>>,
    /// Where the next array goes, while the index is being written.
    end: Option<AtomicU64>,
    write_error: OnceLock<io::Error>,
    is_damaged: AtomicBool,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    identity: String,
    sections: HashMap<String, StoredSection>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredSection {
    arrays: Vec<StoredArray>,
    #[serde(skip)]
    is_checked: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct StoredArray {
    offset: u64,
    bytes: usize,
    checksum: u64,
}

impl Index {
    /// `None` unless the file is a finished index of the data that `identity` names.
    pub fn open(file: File, path: &Path, identity: &str) -> Option<Index> {
        let (footer_start, mut footer) = (file.metadata().ok()?.len().checked_sub(FOOTER_BYTES)?, [0_u64; 2]);
        file.read_exact_at(bytemuck::bytes_of_mut(&mut footer), footer_start).ok()?;
        let [bytes, checksum] = footer;
        let offset = footer_start.checked_sub(bytes).filter(|_| bytes <= LARGEST_CONTENTS)?;
        let json: Vec<u8> = StoredArray { offset, bytes: bytes as usize, checksum }.read(&file)?;
        let contents: Contents = serde_json::from_slice(&json).ok()?;
        let (file, path, sections) = (Some(file), Some(path.to_owned()), Mutex::new(contents.sections));
        (contents.identity == with_layout(identity)).then(|| Index { file, path, sections, ..Index::default() })
    }

    /// Stores each section that is derived in `file`, which must be empty, until [`Index::finish`].
    pub fn create(file: File) -> Index {
        Index { file: Some(file), end: Some(AtomicU64::new(0)), ..Index::default() }
    }

    /// Writes the table of contents. The file needs no syncing, since the checksums show what a power cut has lost.
    pub fn finish(&self, identity: &str) -> io::Result<()> {
        if let Some(error) = self.write_error.get() {
            return Err(io::Error::new(error.kind(), error.to_string()));
        }
        let json =
            serde_json::to_vec(&Contents { identity: with_layout(identity), sections: self.sections().clone() })?;
        let contents = self.append(&json)?;
        self.append(bytemuck::bytes_of(&[contents.bytes as u64, contents.checksum])).map(drop)
    }

    /// Reads a section, or derives it where it is missing or damaged.
    pub fn get_or<T: Section, E>(&self, name: &str, derive: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let stored = self.sections().get_mut(name).map(|section| {
            section.is_checked = true;
            section.arrays.clone()
        });
        if let (Some(file), Some(arrays)) = (&self.file, stored) {
            match T::read(&mut SectionReader { file, arrays: arrays.into_iter() }) {
                Some(section) => return Ok(section),
                None => self.note_damage(),
            }
        }
        let section = derive()?;
        if self.end.is_some() && !self.has_failed() {
            let mut writer = SectionWriter(Vec::new());
            section.write(&mut writer);
            match writer.0.into_iter().map(|array| self.append(array)).collect() {
                Ok(arrays) => _ = self.sections().insert(name.to_owned(), StoredSection { arrays, is_checked: true }),
                Err(error) => _ = self.write_error.set(error),
            }
        }
        Ok(section)
    }

    /// Checks the sections that have not been read yet. `false` if any of them is damaged, or any that was read.
    pub fn check_the_rest(&self) -> bool {
        let Some(file) = &self.file else { return true };
        let sections = self.sections().clone();
        let unchecked = sections.into_values().filter(|section| !section.is_checked);
        let arrays: Vec<StoredArray> = unchecked.flat_map(|section| section.arrays).collect();
        if !arrays.par_iter().with_max_len(1).all(|array| array.is_intact(file)) {
            self.note_damage();
        }
        !self.is_damaged.load(Ordering::Relaxed)
    }

    pub(super) fn has_file(&self) -> bool {
        self.file.is_some()
    }

    /// Whether writing it has gone wrong.
    pub fn has_failed(&self) -> bool {
        self.write_error.get().is_some()
    }

    /// Removes the file, so that whoever loads it next builds it again.
    fn note_damage(&self) {
        let was_known = self.is_damaged.swap(true, Ordering::Relaxed);
        if let Some(path) = self.path.as_ref().filter(|_| !was_known) {
            tracing::warn!(
                "{} is damaged. Answers stay right, and it is removed so that the next load builds it again",
                path.display()
            );
            let _ = std::fs::remove_file(path);
        }
    }

    fn append(&self, bytes: &[u8]) -> io::Result<StoredArray> {
        let (Some(file), Some(end)) = (&self.file, &self.end) else { return Err(io::ErrorKind::Unsupported.into()) };
        let offset = end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        file.write_all_at(bytes, offset)?;
        Ok(StoredArray { offset, bytes: bytes.len(), checksum: xxh3_64(bytes) })
    }

    fn sections(&self) -> MutexGuard<'_, HashMap<String, StoredSection>> {
        self.sections.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Arrays are stored as they lie in memory. Another byte order already shows in the footer.
fn with_layout(identity: &str) -> String {
    format!("{} {LAYOUT} {} {identity}", env!("CARGO_PKG_VERSION"), usize::BITS)
}

impl StoredArray {
    fn read<T: Pod>(&self, file: &File) -> Option<Vec<T>> {
        let mut values: Vec<T> = bytemuck::allocation::try_zeroed_vec(self.bytes / size_of::<T>()).ok()?;
        let (mut hasher, mut offset) = (Xxh3Default::new(), self.offset);
        for piece in bytemuck::cast_slice_mut::<T, u8>(&mut values).chunks_mut(PIECE_BYTES) {
            file.read_exact_at(piece, offset).ok()?;
            hasher.update(piece);
            offset += piece.len() as u64;
        }
        (hasher.digest() == self.checksum).then_some(values)
    }

    fn is_intact(&self, file: &File) -> bool {
        let (mut hasher, mut buffer) = (Xxh3Default::new(), vec![0; PIECE_BYTES.min(self.bytes)]);
        for start in (0..self.bytes).step_by(PIECE_BYTES) {
            let piece = &mut buffer[..PIECE_BYTES.min(self.bytes - start)];
            if file.read_exact_at(piece, self.offset + start as u64).is_err() {
                return false;
            }
            hasher.update(piece);
        }
        hasher.digest() == self.checksum
    }
}

pub struct SectionWriter<'a>(Vec<&'a [u8]>);

impl<'a> SectionWriter<'a> {
    pub fn slice<T: Pod>(&mut self, values: &'a [T]) {
        self.0.push(bytemuck::cast_slice(values));
    }

    pub fn value<T: Pod>(&mut self, value: &'a T) {
        self.0.push(bytemuck::bytes_of(value));
    }
}

/// Gives a section's arrays in the order in which they were written.
pub struct SectionReader<'a> {
    file: &'a File,
    arrays: std::vec::IntoIter<StoredArray>,
}

impl SectionReader<'_> {
    pub fn vec<T: Pod>(&mut self) -> Option<Vec<T>> {
        self.arrays.next()?.read(self.file)
    }

    pub fn value<T: Pod>(&mut self) -> Option<T> {
        self.vec()?.pop()
    }
}

impl<T: Pod + Send + Sync> Section for Vec<T> {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.slice(self);
    }

    fn read(stored: &mut SectionReader) -> Option<Vec<T>> {
        stored.vec()
    }
}
