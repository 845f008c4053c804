//! An input whose every row was changed, as by a correction or by masking addresses, shares no row with its former self.
//! Its times give it away, and then the user decides.

use std::path::Path;

use anyhow::Result;
use chrono::NaiveDateTime;
use itertools::Itertools;

use super::{Judge, Party, compared};
use crate::calendar::Span;
use crate::ingest::OnOverlap;
use crate::ingest::ods::ledger::{Relation, is_file};
use crate::ingest::ods::rows::{OdsRows, hash_of, on_days};
use crate::model::ColumnType;
use crate::warehouse::sql::identifier;

/// How many of an input's first times are looked for in the others.
const SAMPLED_TIMES: u32 = 64;
/// Times with this many different steps, or a column with this many values, don't agree by chance or by a schedule.
const VARIED: u64 = 8;

/// Two parties whose rows between two times may be the same events.
struct Suspects {
    old: usize,
    new: usize,
    first: NaiveDateTime,
    last: NaiveDateTime,
}

/// How far two parties agree in one column.
struct Agreement {
    /// The times at which either has a row.
    times: u64,
    /// Those at which both have the same values.
    agreeing: u64,
    /// How many different values those times have, at least.
    values: u64,
}

pub fn judge(judge: &mut Judge) -> Result<()> {
    let days = compared::shared_days(judge.rows)?;
    for suspects in with_the_same_times(judge, &days)? {
        if is_open(judge, suspects.old, suspects.new) && are_the_same_events(judge, &suspects)? {
            settle(judge, suspects.old, suspects.new, "have rows at the same times, with other values")?;
        }
    }
    if judge.rows.source.is_log() {
        return Ok(());
    }
    for (old, new, doubt) in with_the_same_labels(judge, &days)? {
        if is_open(judge, old, new) {
            settle(judge, old, new, doubt)?;
        }
    }
    // Times that follow a schedule prove nothing, unless a file of the same name has gone.
    let parties = judge.parties;
    let files = (0..parties.len()).filter(|&party| is_file(&parties[party].input));
    for namesakes in files.into_group_map_by(|&party| &parties[party].name).into_values() {
        for [&old, &new] in namesakes.iter().array_combinations() {
            let is_candidate =
                is_open(judge, old, new) && !judge.is_related(new, Relation::MergedWith, old) && is_gone(&parties[old]);
            if is_candidate && lies_within(judge, old, new)? {
                settle(judge, old, new, "have the same name and times, while the second is gone")?;
            }
        }
    }
    Ok(())
}

/// Whether it is a stored file that is no longer on the disk.
fn is_gone(party: &Party) -> bool {
    !party.is_new && is_file(&party.input) && !Path::new(&party.input).exists()
}

fn is_open(judge: &Judge, old: usize, new: usize) -> bool {
    (judge.parties[new].is_new || judge.parties[old].is_new) && !judge.is_related(new, Relation::AddedTo, old)
}

fn settle(judge: &mut Judge, old: usize, new: usize, doubt: &str) -> Result<()> {
    let OdsRows { table, time, .. } = judge.rows;
    let old_rows = format!("{table} WHERE {}", judge.rows_of(old));
    match judge.choice(new, old, doubt)? {
        OnOverlap::Replace => {
            judge.drop_all(old)?;
            judge.rows.remove(&old_rows)?;
            judge.note(new, "takes the place of", old);
        }
        OnOverlap::Merge => {
            judge.rows.remove(&format!(
                "{old_rows} AND {time} IN (SELECT {time} FROM {table} WHERE {})",
                judge.rows_of(new)
            ))?;
            judge.note(new, "takes over the rows at its own times from", old);
        }
        OnOverlap::Add => {}
    }
    Ok(())
}

/// The pairs in which one has as many rows as the other at nearly all of that one's first times, if those are irregular.
fn with_the_same_times(judge: &Judge, days: &[Span]) -> Result<Vec<Suspects>> {
    if days.is_empty() {
        return Ok(Vec::new());
    }
    let query = format!(
        "WITH times AS MATERIALIZED (
             SELECT _family, _party, _time, count(*) AS _rows FROM _compared WHERE {} GROUP BY ALL),
         steps AS (
             SELECT *, _time - lag(_time) OVER (PARTITION BY _party ORDER BY _time) AS _step
             FROM (FROM times QUALIFY row_number() OVER (PARTITION BY _party ORDER BY _time) <= {SAMPLED_TIMES})),
         irregular AS (
             SELECT _party, count(*) AS _times, min(_time) AS _first, max(_time) AS _last
             FROM steps GROUP BY _party HAVING count(DISTINCT (_step, _rows)) >= {VARIED})
         SELECT least(sample._party, other._party), greatest(sample._party, other._party), _first, _last
         FROM (FROM steps JOIN irregular USING (_party)) AS sample JOIN times AS other USING (_time, _rows)
         WHERE sample._family <> other._family
         GROUP BY sample._party, other._party, _first, _last, _times HAVING count(*) * 10 >= _times * 9 ORDER BY ALL",
        on_days("_time", Some(days))
    );
    let suspects =
        |row: &duckdb::Row| Ok(Suspects { old: row.get(0)?, new: row.get(1)?, first: row.get(2)?, last: row.get(3)? });
    Ok(judge.rows.db.prepare(&query)?.query_map([], suspects)?.try_collect()?)
}

/// The pairs of tables whose rows of whole days differ only in their numbers. Two shops' daily figures do that too, so
/// it counts only if the older file has gone, or ends on the day on which the other begins.
fn with_the_same_labels(judge: &Judge, days: &[Span]) -> Result<Vec<(usize, usize, &'static str)>> {
    let OdsRows { db, table, time, source, comparable, .. } = judge.rows;
    if days.is_empty() {
        return Ok(Vec::new());
    }
    let gone = judge.parties.iter().positions(is_gone).map(|party| format!(", {party}")).join("");
    let is_label = |name: &&String| !matches!(source.columns[*name].kind, ColumnType::Integer | ColumnType::Decimal);
    let query = format!(
        "WITH days AS MATERIALIZED (
             SELECT _party, {time}::DATE AS _day, count(*) AS _rows, sum(hash({})) AS _labels
             FROM {table} JOIN _parties USING (_load) WHERE {} GROUP BY ALL),
         extents AS (
             SELECT _party, min(_time)::DATE AS _first, max(_time)::DATE AS _last, count(*) AS _all_rows
             FROM _compared WHERE _party IN (SELECT _party FROM days) GROUP BY _party),
         dated AS MATERIALIZED (FROM days JOIN extents USING (_party))
         SELECT old._party, new._party, true
         FROM (FROM dated WHERE _party IN (-1{gone})) AS old JOIN dated AS new USING (_day, _rows, _labels)
         WHERE old._party < new._party GROUP BY old._party, new._party HAVING sum(_rows) * 2 > min(old._all_rows)
         UNION ALL
         SELECT least(one._party, other._party), greatest(one._party, other._party), false
         FROM (FROM dated WHERE _first < _day AND _day = _last) AS one
         JOIN (FROM dated WHERE _first = _day AND _day < _last) AS other USING (_day, _rows, _labels)
         ORDER BY ALL",
        hash_of(comparable.iter().copied().filter(is_label)),
        on_days(time, Some(days))
    );
    let mut pairs = Vec::new();
    for pair in db.prepare(&query)?.query_map([], |row| <(usize, usize, bool)>::try_from(row))? {
        let (old, new, old_is_gone) = pair?;
        let doubt = match old_is_gone {
            true => "have the same rows but for their numbers, while the second is gone",
            false => "meet on a day that both have, with the same rows but for their numbers",
        };
        pairs.extend(
            (judge.parties[old].partition_values == judge.parties[new].partition_values).then_some((old, new, doubt)),
        );
    }
    Ok(pairs)
}

fn are_the_same_events(judge: &Judge, suspects: &Suspects) -> Result<bool> {
    let OdsRows { source, comparable, .. } = judge.rows;
    let mut columns = vec!["0".to_owned(), "_identity".to_owned()];
    if source.is_log() {
        columns.extend(comparable.iter().filter(|name| !source.time.contains(name)).map(|name| identifier(name)));
    }
    let agreements = agreements(judge, suspects, &columns)?;
    let [row_counts, text, declared @ ..] = agreements.as_slice() else { return Ok(false) };
    let nearly_always = |it: &Agreement| it.agreeing * 10 >= it.times * 9;
    // The servers behind a balancer get about as many requests each second, but not the same ones.
    let has_the_same_requests = declared.iter().any(|it| nearly_always(it) && it.values >= VARIED);
    // Rows that are mostly equal have been judged already.
    let is_rewritten = text.agreeing * 3 < text.times * 2;
    Ok(nearly_always(row_counts) && is_rewritten && (has_the_same_requests || !source.is_log()))
}

/// One for each of `columns`, or none if neither party has such rows any more.
fn agreements(judge: &Judge, suspects: &Suspects, columns: &[String]) -> Result<Vec<Agreement>> {
    let OdsRows { db, table, time, .. } = judge.rows;
    let (old, new) = (judge.rows_of(suspects.old), judge.rows_of(suspects.new));
    let hashes = columns.iter().map(|column| format!("hash({column})")).join(", ");
    let query = format!(
        "WITH fields AS (
             SELECT {time} AS _time, {new} AS _is_new, unnest(range({})) AS _column, unnest([{hashes}]) AS _hash
             FROM {table} WHERE ({old} OR {new}) AND {time} BETWEEN ? AND ?),
         times AS (
             SELECT _column, min(_hash) AS _value,
                    sum(_hash::HUGEINT + 1) FILTER (_is_new) = sum(_hash::HUGEINT + 1) FILTER (NOT _is_new) AS _agrees
             FROM fields GROUP BY _column, _time)
         SELECT count(*), count(*) FILTER (_agrees), count(DISTINCT _value) FILTER (_agrees)
         FROM times GROUP BY _column ORDER BY _column",
        columns.len()
    );
    let agreement =
        |row: &duckdb::Row| Ok(Agreement { times: row.get(0)?, agreeing: row.get(1)?, values: row.get(2)? });
    Ok(db.prepare(&query)?.query_map([suspects.first, suspects.last], agreement)?.try_collect()?)
}

/// Whether most rows of `old` lie between the first and the last of `new`.
fn lies_within(judge: &Judge, old: usize, new: usize) -> Result<bool> {
    let OdsRows { db, table, time, .. } = judge.rows;
    let query = format!(
        "SELECT (avg(({time} BETWEEN _first AND _last)::INTEGER) > 0.5) IS TRUE
         FROM {table}, (SELECT min({time}) AS _first, max({time}) AS _last FROM {table} WHERE {}) WHERE {}",
        judge.rows_of(new),
        judge.rows_of(old)
    );
    Ok(db.query_row(&query, [], |row| row.get(0))?)
}
