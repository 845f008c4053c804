//! One file of a source: its identity and its format.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use xxhash_rust::xxh3::Xxh3;

use super::{
    Bookmark, Conventions, Input, LogOptions, Take, access_log, delimited, json_lines, parquet, text, workbook,
};
use crate::model::TextFormat;

#[derive(Clone, Debug)]
pub struct SourceFile<'a> {
    pub input: Input<'a>,
    /// As the user gave it, for messages.
    pub path: PathBuf,
    /// The same for every way to name the file.
    pub origin: String,
    /// What the file grows by while it is read is left for the next run.
    pub size: u64,
    /// Changes whenever the file is written, so an equal stamp saves reading it.
    pub stamp: String,
    /// How it is read if it is an access log.
    pub log_options: LogOptions,
    inode: u64,
}

pub(super) enum Content {
    Parquet,
    Workbook,
    Text(text::Text),
}

impl<'a> SourceFile<'a> {
    pub(super) fn open(path: &Path, input: Input<'a>) -> Result<SourceFile<'a>> {
        let unreadable = || format!("cannot read {}", path.display());
        let metadata = File::open(path).and_then(|file| file.metadata()).with_context(unreadable)?;
        let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        // Copying tools set the modification time back; nothing sets this one back.
        #[cfg(unix)]
        let modified = {
            use std::os::unix::fs::MetadataExt;
            (modified, metadata.ctime(), metadata.ctime_nsec())
        };
        Ok(SourceFile {
            input,
            path: path.to_owned(),
            origin: path.canonicalize().with_context(unreadable)?.display().to_string(),
            size: metadata.len(),
            stamp: format!("{} {modified:?}", metadata.len()),
            log_options: LogOptions::default(),
            inode: inode(&metadata),
        })
    }

    pub fn content_hash(&self) -> io::Result<String> {
        let mut hasher = Xxh3::new();
        let mut bytes = self.bytes(0..self.size)?;
        while let length @ 1.. = bytes.fill_buf()?.len() {
            hasher.update(bytes.buffer());
            bytes.consume(length);
        }
        Ok(format!("{:032x}", hasher.digest128()))
    }

    /// Hands over every row, and moves `progress` on by the file's size.
    pub fn read(&self, conventions: Conventions, progress: &ProgressBar, take: &mut Take) -> Result<()> {
        self.read_from(None, conventions, progress, take).map(drop)
    }

    /// Hands over the rows after `from`, or all, and moves `progress` on by their bytes.
    ///
    /// Returns where the next run can go on, if this is a plain text log that has a row. A last line without a line
    /// end lies after that place, so it is handed over again.
    pub fn read_from(
        &self,
        from: Option<Bookmark>,
        conventions: Conventions,
        progress: &ProgressBar,
        take: &mut Take,
    ) -> Result<Option<Bookmark>> {
        let from = from.filter(|from| from.offset > 0 && from.lines > 0);
        let hidden = ProgressBar::hidden();
        match (self.content(conventions, if from.is_some() { &hidden } else { progress })?, from) {
            (Content::Text(text), None) => return self.read_text(text, take),
            (Content::Text(mut text), Some(from)) if text.can_resume() => {
                // Starting on the line end keeps a decoder from taking the next line's start for a byte order mark.
                let mut bytes = self.bytes(from.offset - 1..self.size)?;
                let mut line_end = [0];
                bytes.read_exact(&mut line_end)?;
                text.resume(io::Cursor::new(line_end).chain(progress.wrap_read(bytes)), from.lines - 1);
                return self.read_text(text, take);
            }
            (_, Some(_)) => bail!("it is not the plain text log that the last run read. Give it another name"),
            (Content::Parquet, None) => parquet::read(self, take)?,
            (Content::Workbook, None) => workbook::read(self, take)?,
        }
        progress.inc(self.size);
        Ok(None)
    }

    /// The first bytes decide the format.
    pub(super) fn content(&self, conventions: Conventions, progress: &ProgressBar) -> Result<Content> {
        let mut bytes = self.bytes(0..self.size)?;
        Ok(match bytes.fill_buf()? {
            [b'P', b'A', b'R', b'1', ..] => Content::Parquet,
            [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => Content::Workbook,
            [b'O', b'R', b'C', 0..0x20, ..] | [b'S', b'E', b'Q', 6, ..] | [b'O', b'b', b'j', 1, ..] => {
                bail!("it is an ORC, SequenceFile or Avro file. Export the table as text or Parquet")
            }
            _ => Content::Text(text::open(progress.wrap_read(bytes), self, conventions)?),
        })
    }

    fn read_text(&self, text: text::Text, take: &mut Take) -> Result<Option<Bookmark>> {
        // Hive leaves empty parts, and rotation empty logs. Any other empty file is an export that failed.
        let may_be_empty = self.is_log() || self.input.name.contains('/');
        let can_resume = text.can_resume();
        let whole_lines = match text.start().trim_ascii_start() {
            [] if may_be_empty => Ok(None),
            [] => bail!("it is empty. Export it again, or remove it"),
            _ if self.input.source.format == Some(TextFormat::AccessLog) => {
                access_log::read(&self.input, text, &self.log_options, take)
            }
            [b'{', ..] => json_lines::read(&self.input, text, take),
            [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => {
                bail!(json_lines::ONE_ARRAY)
            }
            _ => delimited::read(&self.input, text, take),
        }?;
        match whole_lines {
            Some(lines) if can_resume => Ok(Some(Bookmark { offset: self.end_of_whole_lines()?, lines })),
            _ => Ok(None),
        }
    }

    pub fn is_log(&self) -> bool {
        self.input.source.is_log()
    }

    pub fn is_workbook(&self, conventions: Conventions) -> Result<bool> {
        Ok(matches!(self.content(conventions, &ProgressBar::hidden())?, Content::Workbook))
    }

    /// Whether it is a log whose last line may still be being written.
    pub fn ends_within_a_line(&self) -> io::Result<bool> {
        let mut bytes = self.bytes(0..self.size)?;
        if !self.is_log() || matches!(bytes.fill_buf()?, [] | [0x1f, 0x8b, ..] | [b'P', b'A', b'R', b'1', ..]) {
            return Ok(false);
        }
        let (mut file, mut last) = (bytes.into_inner().into_inner(), [0]);
        file.seek(SeekFrom::Start(self.size - 1))?;
        file.read_exact(&mut last)?;
        Ok(!b"\n\r\0".contains(&last[0]))
    }

    /// As much of `range` as the file had when it was found.
    pub(super) fn bytes(&self, range: Range<u64>) -> io::Result<BufReader<io::Take<File>>> {
        let mut file = File::open(&self.path)?;
        let metadata = file.metadata()?;
        // The new file's rows would go on record as the old one's, which would then never be read.
        if inode(&metadata) != self.inode || metadata.len() < self.size {
            return Err(io::Error::other("it was rotated or replaced during this run. Run the ingest again"));
        }
        file.seek(SeekFrom::Start(range.start))?;
        let length = range.end.min(self.size).saturating_sub(range.start);
        Ok(BufReader::with_capacity(text::BUFFER_BYTES, file.take(length)))
    }
}

fn inode(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    0
}
