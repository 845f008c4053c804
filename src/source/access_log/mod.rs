//! The access logs of web servers and load balancers.
//!
//! A line goes from `lines` through the parser of its log's `format` to an `entry`, which fills the `columns`.

mod agent;
mod client;
mod columns;
mod combined;
mod entry;
mod escapes;
mod format;
mod geoip;
mod ip2region;
mod json;
mod lines;
mod relays;
mod template;
mod trailing;
mod unread_clients;
mod urls;
mod w3c;

use anyhow::{Result, bail};
use chrono_tz::Tz;
use csv::StringRecord;

pub use self::client::TrustedProxies;
use self::columns::Columns;
use self::entry::{Decoded, Entry, Field};
pub use self::format::LogFormat;
use self::format::{Line, PRESETS, Parser};
pub use self::geoip::GeoIp;
use self::json::DockerLine;
use self::lines::Lines;
use super::text::Text;
use super::{Conventions, Flaw, Input, Layout, RawText, Record, Take, Value};

/// What an access log can't say about itself.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    pub format: Option<LogFormat>,
    pub proxies: TrustedProxies,
    pub geoip: Option<GeoIp>,
    pub max_bad_percent: f64,
}

/// A line that does not fit the format is handed over as a record of one field.
/// Returns how many line ends the file has, once it has a row.
pub(super) fn read(input: &Input, mut text: Text, options: &LogOptions, take: &mut Take) -> Result<Option<u64>> {
    let header = StringRecord::from(&columns::NAMES[..]);
    let layout = Layout { raw_text: RawText::AccessLog, ..Layout::of_header(input, &header)? };
    let (is_growing, line_end, resumed) = (text.is_growing, text.line_end(), text.resumed.take());
    let is_resumed = resumed.is_some();
    let mut whole_lines = resumed.as_ref().map_or(0, |part| part.lines_before);
    let (mut lines, mut parser) = (Lines::new(text.into_part(), line_end), Parser::new(options));
    if let Some(part) = resumed {
        // The part starts with the end of the last line that was read.
        settle(&mut parser, &mut lines, part.lines_before + 1)?;
        lines = Lines::new(part, line_end);
    }

    let (mut record, mut decoded) = (Record::default(), Decoded::new());
    let (mut columns, mut fit) = (Columns::default(), Fit::default());
    while let Some(raw) = lines.next_line()? {
        whole_lines += u64::from(raw.has_end);
        if raw.text.is_empty() {
            continue;
        }
        let docker = DockerLine::parse(&raw.text);
        let line = parse(&mut parser, &raw.text, docker.as_ref(), &mut decoded);
        let is_whole = matches!(&line, Line::Request(entry) if entry.is_whole || docker.is_some());
        if is_growing && !raw.has_end && !is_whole {
            break;
        }
        fit.count(&line, raw.number);
        record.clear();
        match &line {
            Line::Request(entry) => columns.fill(&mut record.texts, &raw.text, entry, options)?,
            Line::Misfit => record.texts.push_field(&raw.text),
            Line::Directive | Line::Message => continue,
        }
        take(&layout, raw.number, &record)?;
    }
    if !is_resumed {
        fit.check(options)?;
        columns.relays.check()?;
        columns.unread_clients.check()?;
    }
    Ok((is_resumed || fit.requests > 0).then_some(whole_lines))
}

/// Brings the parser to where it stood after line `last`.
fn settle(parser: &mut Parser, lines: &mut Lines, last: u64) -> Result<()> {
    while !parser.is_settled()
        && let Some(raw) = lines.next_line()?.filter(|raw| raw.number <= last)
    {
        if !parser.is_w3c() || raw.text.starts_with('#') {
            parse(parser, &raw.text, DockerLine::parse(&raw.text).as_ref(), &mut Decoded::new());
        }
    }
    Ok(())
}

fn parse<'a>(parser: &mut Parser, text: &'a str, docker: Option<&'a DockerLine>, decoded: &'a mut Decoded) -> Line<'a> {
    let Some(docker) = docker else { return parser.parse(text, decoded) };
    match parser.parse(docker.log.trim_ascii(), decoded) {
        // That is the server's error log.
        Line::Misfit if docker.stream == "stderr" || docker.log.trim_ascii().is_empty() => Line::Message,
        // The scripts of nginx's image report on standard output as it starts.
        Line::Misfit if docker.log.split(' ').next().is_some_and(|word| word.ends_with(".sh:")) => Line::Message,
        line => line,
    }
}

/// How well a log fits its format.
#[derive(Default)]
struct Fit {
    /// From the first with a readable time on.
    requests: u64,
    misfits: u64,
    first_misfit: Option<u64>,
    has_messages: bool,
}

impl Fit {
    fn count(&mut self, line: &Line, number: u64) {
        match line {
            Line::Request(entry) if self.requests > 0 || has_a_time(entry) => self.requests += 1,
            Line::Request(_) | Line::Misfit => {
                self.misfits += 1;
                self.first_misfit.get_or_insert(number);
            }
            Line::Message => self.has_messages = true,
            Line::Directive => {}
        }
    }

    /// Where most lines don't fit, the format is wrong, and allowing more bad rows would be no remedy.
    fn check(&self, options: &LogOptions) -> Result<()> {
        let lines = self.requests + self.misfits;
        let are_too_many = self.misfits as f64 * 100.0 > lines as f64 * options.max_bad_percent;
        let problem = match self.first_misfit {
            Some(first) if self.requests > 0 && self.misfits > self.requests && are_too_many => {
                format!("{} of its {lines} lines, the first being line {first}, are no requests", self.misfits)
            }
            _ if self.requests == 0 && (self.misfits > 0 || self.has_messages) => "it has no request".to_owned(),
            _ => return Ok(()),
        };
        match &options.format {
            Some(format) => bail!("{problem} in the format `{format}`. Give --log-format as the server has it"),
            None => bail!(
                "{problem} in a log format that is recognised. Give --log-format with the text of the server's \
                 log_format or LogFormat, or with {PRESETS}"
            ),
        }
    }
}

fn has_a_time(entry: &Entry) -> bool {
    let time = Value::Text(entry[Field::Time]).timestamp(Conventions::default(), Tz::UTC);
    matches!(time, Ok(Some(_)) | Err(Flaw::Ambiguous(_)))
}
