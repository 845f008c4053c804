//! Sends a result in the formats of `COPY`. PostgreSQL's CSV tells NULL from an empty text by its quotes, which a CSV
//! library cannot be asked to do.

use bytes::{Buf, BufMut, Bytes};
use pgwire::api::portal::Format;
use pgwire::api::results::FieldInfo;
use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::copy::{CopyData, CopyDone, CopyOutResponse};
use pgwire::messages::data::DataRow;

use super::connection::Connection;
use super::rows;
use crate::sql::error::{Result, State};
use crate::sql::parse::{ALL, CopyFormat, CopyOptions, CopyOut, Statement};
use crate::sql::run::Wanted;

/// The signature, no flags, and no extension of the header.
const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const BINARY_TRAILER: &[u8] = b"\xff\xff";

impl Connection {
    pub async fn copy(&mut self, copy: CopyOut) -> Result<()> {
        let options = copy.options()?;
        let is_binary = options.format == CopyFormat::Binary;
        let mut stream = self.open(Statement::Select(copy.query), Wanted::Rows).await?;
        let fields = rows::fields(&stream, if is_binary { &Format::UnifiedBinary } else { &Format::UnifiedText })?;
        let forced = forced_quotes(&options, &fields)?;
        let response =
            CopyOutResponse::new(is_binary.into(), fields.len() as i16, vec![is_binary.into(); fields.len()]);
        self.out.put(Backend::CopyOutResponse(response)).await?;

        let sent = if is_binary {
            // Readers expect the header in one message with the first row, as PostgreSQL sends it.
            let first = self.send_each(&mut stream, &fields, 1, |row| binary(BINARY_HEADER, &row)).await?;
            let others = self.send_each(&mut stream, &fields, ALL, |row| binary(b"", &row)).await?;
            self.out.put(data([if first == 0 { BINARY_HEADER } else { b"" }, BINARY_TRAILER].concat())).await?;
            first + others
        } else {
            if options.has_header {
                let names: Vec<_> = fields.iter().map(|field| Some(field.name().as_bytes())).collect();
                self.out.put(line(&names, &options, &vec![false; names.len()])).await?;
            }
            self.send_each(&mut stream, &fields, ALL, |row| line(&values(&row), &options, &forced)).await?
        };
        self.out.put(Backend::CopyDone(CopyDone::new())).await?;
        self.complete(format!("COPY {sent}")).await
    }
}

fn forced_quotes(options: &CopyOptions, fields: &[FieldInfo]) -> Result<Vec<bool>> {
    let Some(names) = &options.force_quote else { return Ok(vec![false; fields.len()]) };
    if let Some(name) = names.iter().find(|name| fields.iter().all(|field| field.name() != *name)) {
        return Err(State::UnknownColumn.because(format!("FORCE_QUOTE names `{name}`, which is not copied. Remove it")));
    }
    Ok(fields.iter().map(|field| names.is_empty() || names.iter().any(|name| name == field.name())).collect())
}

fn data(bytes: Vec<u8>) -> Backend {
    Backend::CopyData(CopyData::new(Bytes::from(bytes)))
}

fn binary(before: &[u8], row: &DataRow) -> Backend {
    data([before, &row.field_count.to_be_bytes(), &row.data].concat())
}

fn values(row: &DataRow) -> Vec<Option<&[u8]>> {
    let mut rest = &row.data[..];
    (0..row.field_count).map(|_| usize::try_from(rest.get_i32()).ok().and_then(|size| rest.split_off(..size))).collect()
}

fn line(values: &[Option<&[u8]>], options: &CopyOptions, forced: &[bool]) -> Backend {
    let mut out = Vec::with_capacity(values.iter().map(|value| value.map_or(0, <[u8]>::len) + 3).sum());
    for (column, value) in values.iter().enumerate() {
        if column > 0 {
            out.push(options.delimiter);
        }
        match value {
            None => out.put_slice(options.null.as_bytes()),
            Some(value) if options.format == CopyFormat::Text => put_escaped(value, options.delimiter, &mut out),
            Some(value) if forced[column] || needs_quotes(value, options, values.len()) => {
                put_quoted(value, options, &mut out);
            }
            Some(value) => out.put_slice(value),
        }
    }
    out.push(b'\n');
    data(out)
}

fn put_escaped(value: &[u8], delimiter: u8, out: &mut Vec<u8>) {
    for &byte in value {
        match byte {
            0x08..=0x0d => out.extend([b'\\', b"btnvfr"[usize::from(byte - 0x08)]]),
            _ if byte == b'\\' || byte == delimiter => out.extend([b'\\', byte]),
            _ => out.push(byte),
        }
    }
}

fn needs_quotes(value: &[u8], options: &CopyOptions, columns: usize) -> bool {
    // A line of just `\.` would end the data.
    let is_mistakable = value == options.null.as_bytes() || (columns == 1 && value == br"\.");
    is_mistakable || value.iter().any(|byte| [options.delimiter, options.quote, b'\n', b'\r'].contains(byte))
}

fn put_quoted(value: &[u8], options: &CopyOptions, out: &mut Vec<u8>) {
    out.push(options.quote);
    for &byte in value {
        if byte == options.quote || byte == options.escape {
            out.push(options.escape);
        }
        out.push(byte);
    }
    out.push(options.quote);
}
