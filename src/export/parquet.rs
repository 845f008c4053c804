//! Writing a Parquet file. DuckDB writes one for each query, and cannot add to it.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use duckdb::Connection;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::writer::SerializedFileWriter;

use super::Rows;
use crate::warehouse::sql::literal;

/// `path` lies in a scratch folder.
pub(super) fn write(db: &Connection, rows: &Rows, path: &Path) -> Result<u64> {
    let copy = |query: &str, path: &Path| -> Result<u64> {
        Ok(db.execute(
            &format!(
                "COPY (SELECT {} FROM ({query})) TO {} (FORMAT parquet)",
                rows.star(),
                literal(&path.to_string_lossy())
            ),
            [],
        )? as u64)
    };
    let queries = rows.sorted_queries("true");
    if let [only] = queries.as_slice() {
        return copy(only, path);
    }
    let (part_path, mut whole, mut count) = (path.with_extension("part"), None, 0);
    for query in &queries {
        count += copy(query, &part_path)?;
        let part = File::open(&part_path)?;
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&part)?;
        let schema = metadata.file_metadata().schema_descr().root_schema_ptr();
        let whole = match &mut whole {
            Some(whole) => whole,
            None => whole.insert(SerializedFileWriter::new(File::create(path)?, schema, Default::default())?),
        };
        append(whole, &part, &metadata)?;
        fs::remove_file(&part_path)?;
    }
    whole.map(SerializedFileWriter::close).transpose()?;
    Ok(count)
}

/// Copies the row groups as they are encoded, with their statistics.
fn append(whole: &mut SerializedFileWriter<File>, part: &File, metadata: &ParquetMetaData) -> Result<()> {
    for group in metadata.row_groups() {
        let mut copy = whole.next_row_group()?;
        for column in group.columns() {
            let (bytes_written, rows_written) = (column.compressed_size() as u64, group.num_rows() as u64);
            let (metadata, bloom_filter, column_index, offset_index) = (column.clone(), None, None, None);
            copy.append_column(
                part,
                ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index },
            )?;
        }
        copy.close()?;
    }
    Ok(())
}
