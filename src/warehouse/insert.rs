//! Inserting Arrow arrays into a table.
//!
//! DuckDB's appender checks each text as UTF-8 and copies it twice before the table gets it. Here an `INSERT` reads
//! from a table function, whose vectors point into the arrays.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use duckdb::arrow::array::{Array, ArrayRef, AsArray, StringArray, make_array};
use duckdb::arrow::buffer::NullBuffer;
use duckdb::core::{DataChunkHandle, LogicalTypeHandle, LogicalTypeId};
use duckdb::vtab::arrow::{to_duckdb_logical_type, write_arrow_array_to_vector};
use duckdb::vtab::{BindInfo, InitInfo, TableFunctionInfo, VTab};
use duckdb::{Connection, ffi};

const FUNCTION: &str = "_tallycube_batches";
/// What one statement inserts. Less would spend the time on planning statements.
const BYTES_PER_STATEMENT: usize = 16 << 20;
/// DuckDB keeps a text of up to this length in the vector itself.
const INLINED_BYTES: usize = 12;

/// Each has the columns of the table, in their order.
type Batches = Arc<Vec<Vec<ArrayRef>>>;

/// The batches of each running statement, by the number that it passes to the function.
static RUNNING: Mutex<BTreeMap<u64, Batches>> = Mutex::new(BTreeMap::new());

/// Makes [`insert`] work on `db` and its clones. Nothing of it is stored in the file.
pub(super) fn register(db: &Connection) -> Result<()> {
    Ok(db.register_table_function::<BatchScan>(FUNCTION)?)
}

/// Inserts the batches in their order. `target` is a table, with its columns in brackets if the batches lack some.
///
/// Call it within a transaction, where DuckDB writes full row groups straight to the file and not to its log.
pub fn insert(db: &Connection, target: &str, batches: impl IntoIterator<Item = Result<Vec<ArrayRef>>>) -> Result<()> {
    let (mut held, mut bytes) = (Vec::new(), 0);
    for columns in batches {
        let columns = columns?;
        if columns[0].is_empty() {
            continue;
        }
        bytes += columns.iter().map(|column| column.get_buffer_memory_size()).sum::<usize>();
        held.push(columns);
        if bytes >= BYTES_PER_STATEMENT {
            run_statement(db, target, std::mem::take(&mut held))?;
            bytes = 0;
        }
    }
    if held.is_empty() { Ok(()) } else { run_statement(db, target, held) }
}

fn run_statement(db: &Connection, target: &str, batches: Vec<Vec<ArrayRef>>) -> Result<()> {
    static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
    let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
    running().insert(number, Arc::new(batches));
    let outcome = db.execute_batch(&format!("INSERT INTO {target} FROM {FUNCTION}({number})"));
    let _freed_after_unlocking = running().remove(&number);
    Ok(outcome?)
}

fn running() -> MutexGuard<'static, BTreeMap<u64, Batches>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

struct BatchScan;

impl VTab for BatchScan {
    type BindData = Batches;
    /// The next batch, and the next row in it.
    type InitData = Mutex<(usize, usize)>;

    fn parameters() -> Option<Vec<LogicalTypeHandle>> {
        Some(vec![LogicalTypeId::UBigint.into()])
    }

    fn bind(bind: &BindInfo) -> Result<Batches, Box<dyn Error>> {
        let number = bind.get_parameter(0).to_uint64();
        let batches = running().get(&number).cloned().ok_or("this function is for Tallycube's own use")?;
        for (place, column) in batches[0].iter().enumerate() {
            bind.add_result_column(&format!("c{place}"), to_duckdb_logical_type(column.data_type())?);
        }
        let is_like_first = |columns: &Vec<ArrayRef>| {
            let types = columns.iter().map(|column| column.data_type());
            types.eq(batches[0].iter().map(|column| column.data_type()))
                && columns.iter().all(|column| column.len() == columns[0].len())
        };
        if !batches.iter().all(is_like_first) {
            return Err("the batches differ in their columns".into());
        }
        Ok(batches)
    }

    fn init(_: &InitInfo) -> Result<Self::InitData, Box<dyn Error>> {
        Ok(Mutex::default())
    }

    fn func(scan: &TableFunctionInfo<Self>, output: &mut DataChunkHandle) -> Result<(), Box<dyn Error>> {
        let mut next = scan.get_init_data().lock().unwrap_or_else(PoisonError::into_inner);
        let (batch, start) = *next;
        let Some(columns) = scan.get_bind_data().get(batch) else {
            output.set_len(0);
            return Ok(());
        };
        let left = columns[0].len() - start;
        let rows = left.min(output.flat_vector(0).capacity());
        *next = if rows == left { (batch + 1, 0) } else { (batch, start + rows) };
        for (place, column) in columns.iter().enumerate() {
            // SAFETY: `bind` gave the chunk these columns, and `rows` fit. The bind data keeps the arrays until the
            // statement has ended, by when the table has its own copy.
            unsafe {
                fill(ffi::duckdb_data_chunk_get_vector(output.get_ptr(), place as u64), column.slice(start, rows))?
            };
        }
        output.set_len(rows);
        Ok(())
    }
}

/// # Safety
/// `vector` must be flat, of the array's type and at least as long, and must not be read after the array's buffers are freed.
unsafe fn fill(mut vector: ffi::duckdb_vector, array: ArrayRef) -> Result<(), Box<dyn Error>> {
    match array.as_string_opt() {
        // SAFETY: as the caller promises.
        Some(texts) => unsafe { point_to_texts(vector, texts) },
        // Without the nulls, which the library would set one call at a time.
        None if array.null_count() > 0 => {
            let values = make_array(array.to_data().into_builder().nulls(None).build()?);
            write_arrow_array_to_vector(&values, &mut vector)?;
        }
        None => write_arrow_array_to_vector(&array, &mut vector)?,
    }
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        // SAFETY: as the caller promises.
        unsafe { set_nulls(vector, nulls) };
    }
    Ok(())
}

/// # Safety
/// As for [`fill`].
unsafe fn point_to_texts(vector: ffi::duckdb_vector, texts: &StringArray) {
    // SAFETY: such a vector is an array of `duckdb_string_t`.
    let slots = unsafe { ffi::duckdb_vector_get_data(vector) }.cast::<[u8; size_of::<ffi::duckdb_string_t>()]>();
    for row in 0..texts.len() {
        // The length, and then either the text and zeros, or its first four bytes and its address.
        let (text, mut slot) = (texts.value(row).as_bytes(), [0; 16]);
        slot[..4].copy_from_slice(&(text.len() as u32).to_ne_bytes());
        if text.len() <= INLINED_BYTES {
            slot[4..4 + text.len()].copy_from_slice(text);
        } else {
            slot[4..8].copy_from_slice(&text[..4]);
            slot[8..].copy_from_slice(&text.as_ptr().expose_provenance().to_ne_bytes());
        }
        // SAFETY: the vector has at least as many rows as the array.
        unsafe { slots.add(row).write(slot) };
    }
}

/// # Safety
/// `vector` must be flat, and at least as long as `nulls`.
unsafe fn set_nulls(vector: ffi::duckdb_vector, nulls: &NullBuffer) {
    // SAFETY: the mask has a bit for each row of the vector, in words of 64. As in Arrow, a null's bit is 0.
    let mask = unsafe {
        ffi::duckdb_vector_ensure_validity_writable(vector);
        std::slice::from_raw_parts_mut(ffi::duckdb_vector_get_validity(vector), nulls.len().div_ceil(64))
    };
    for (word, bits) in mask.iter_mut().zip(nulls.inner().bit_chunks().iter_padded()) {
        *word = bits;
    }
}

#[cfg(test)]
mod tests {
    use duckdb::arrow::array::Int64Array;

    use super::*;

    #[test]
    fn texts_of_every_length_and_nulls_arrive_in_order() {
        let db = Connection::open_in_memory().unwrap();
        register(&db).unwrap();
        db.execute_batch("CREATE TABLE arrived (place BIGINT, number BIGINT, text TEXT)").unwrap();
        let batch = |rows: std::ops::Range<i64>| -> Result<Vec<ArrayRef>> {
            let text = |row: i64| (row % 7 != 0).then(|| "é".repeat(row as usize % 2) + &"x".repeat(row as usize % 29));
            Ok(vec![
                Arc::new(Int64Array::from_iter_values(rows.clone())),
                Arc::new(Int64Array::from_iter(rows.clone().map(|row| (row % 3 != 0 || row > 4000).then_some(-row)))),
                Arc::new(StringArray::from_iter(rows.map(text))),
            ])
        };
        insert(&db, "arrived", [0..0, 0..1, 1..70, 70..70, 70..9000].map(batch)).unwrap();
        let agreeing = "SELECT count(*) FROM arrived WHERE place = rowid
            AND number IS NOT DISTINCT FROM CASE WHEN place % 3 <> 0 OR place > 4000 THEN -place END
            AND text IS NOT DISTINCT FROM CASE WHEN place % 7 <> 0 THEN repeat('é', place % 2) || repeat('x', place % 29) END";
        assert_eq!(db.query_row(agreeing, [], |row| row.get::<_, u64>(0)).unwrap(), 9000);
    }
}
