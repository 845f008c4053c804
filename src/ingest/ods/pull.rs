//! Pulling from MySQL: which days of which tables.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use chrono::NaiveDate;
use duckdb::Connection;
use itertools::Itertools;

use super::ledger::{Ledger, Load};
use super::load::Job;
use super::rejects::{self, Unread};
use super::replace::{Purged, Scope};
use super::rows::of_loads;
use super::source_days::{self, Pulled};
use super::{Run, State, reading, table};
use crate::calendar::{Hour, Moment, Span};
use crate::ingest::coverage::claim;
use crate::source::mysql::{Selection, Server, Snapshot, Survey, Table};
use crate::source::{Conventions, Input, Reading, Tally};
use crate::warehouse::sql::{self, identifier};

/// What is to be read of one table.
#[derive(Default)]
struct Plan<'a> {
    /// `None` for all of them.
    days: Option<Vec<Span>>,
    /// `None` where the server has to send every row.
    selection: Option<Selection<'a>>,
    /// Whether the source has no row on `days`, and had none.
    is_empty: bool,
    /// The days on which no rows means that nothing happened, if the rows that are read don't tell.
    spoken_for: Option<Span>,
    unread: Unread,
    /// The table's days now and at the last pull, where the server can count them.
    survey: Survey,
    last_survey: Survey,
}

/// A table that has been read, with its first and last day at the source.
struct Read<'a> {
    table: &'a Table<'a>,
    load: Load,
    extent: Option<(NaiveDate, NaiveDate)>,
}

pub fn append(db: &Connection, run: &Run, url: &str, state: &mut State) -> Result<()> {
    let server = Server::parse(url, run.options.mysql_password.as_ref())?;
    run.progress.set_message(format!("Reading {server}"));
    let began = Moment::now(run.zone);
    let mut snapshot = Snapshot::begin(&server)?;
    let mut tables = snapshot.tables(&server, run.subject, run.options.source.as_deref(), &mut state.loaded.skipped)?;
    tables.retain(|table| !state.ledger.loads.iter().any(|load| run.is_new(load) && load.origin == table.origin));
    run.progress.set_length(tables.len() as u64);
    run.progress.set_position(0);

    let mut all_read = Vec::new();
    for table in &tables {
        let dated_by = dated_by(table, &tables).filter(|_| table.input.source.is_dated());
        let plan = match (run.days.filter(|_| table.input.source.is_dated()), dated_by) {
            (Some(days), _) => plan_named_days(db, run, &state.ledger, dated_by, days)?,
            (None, Some(dated_by)) => plan_catch_up(db, run, &state.ledger, &mut snapshot, table, dated_by)?,
            (None, None) => Plan::default(),
        };
        all_read.push(read(db, run, &mut snapshot, table, plan, began, state)?);
        run.progress.inc(1);
    }

    for Read { table, load, .. } in &all_read {
        let mut load = load.clone();
        let stored = own_loads(&state.ledger, table).collect_vec();
        let mut purged = Purged::Nothing;
        // Named days may leave a gap behind them, so only a pull without dates moves the mark.
        if run.days.is_none() {
            let dating_source = table.input.source.follows.as_ref().unwrap_or(&load.source);
            let dating = all_read.iter().filter(|it| it.load.source == *dating_source);
            let before = stored.iter().filter_map(|load| load.caught_up_to).max();
            load.caught_up_to = before.max(dating.filter_map(|it| Some(it.extent?.1)).max());
            state.loaded.is_worth_keeping |= before.is_none() && load.caught_up_to.is_some();
        }
        if run.days.is_none() || load.days.is_none() {
            purged = Purged::Through(oldest_day(table, &all_read));
        }
        state.scopes.push(Scope {
            source: load.source.clone(),
            input: load.origin.clone(),
            replaced: stored.iter().map(|load| load.id).collect(),
            new: Vec::new(),
            other_parts: Vec::new(),
            days: load.days.clone(),
            purged,
            has_same_bytes: false,
        });
        state.ledger.loads.push(load);
    }
    Ok(())
}

fn read<'a>(
    db: &Connection,
    run: &Run,
    snapshot: &mut Snapshot,
    table: &'a Table,
    plan: Plan,
    began: Moment,
    state: &mut State,
) -> Result<Read<'a>> {
    let input = &table.input;
    let mut load = Load { id: state.ledger.take_id(), days: plan.days.clone(), ..Load::of(input, &table.origin) };
    let mut tally = Tally::default();
    if plan.is_empty {
        load.days = Some(Vec::new());
    } else {
        let conventions = Conventions { encoding: None, ..run.options.conventions_for(input.source) };
        let job = Job {
            input,
            shown: table.origin.clone(),
            reading: Reading::given(input.source, conventions),
            lineage: String::new(),
        };
        tally =
            job.append(&mut [db.try_clone()?], run, &load, |take| snapshot.read(table, plan.selection.as_ref(), take))?;
        rejects::check_share(&tally, plan.unread, &job.shown, run.options.max_bad_percent)?;
    }
    load.complete(input, &tally, plan.spoken_for, run.today());
    load.claims = claim::of_pull(input, &tally, plan.spoken_for, began);
    state.loaded.is_worth_keeping |= load.rejected + load.nulled > 0 || !changed_days(&plan).is_empty();

    let is_pulled = |day: &&NaiveDate| plan.days.as_ref().is_none_or(|days| holds(days, **day));
    let pulled = plan.survey.keys().chain(plan.last_survey.keys()).filter(is_pulled);
    let days = pulled.map(|day| (*day, plan.survey.get(day).copied().unwrap_or_default())).collect();
    state.source_days.push(Pulled { source: load.source.clone(), origin: load.origin.clone(), load: load.id, days });

    let newest = plan.survey.keys().copied().rfind(|day| *day <= run.today());
    let read_days = tally.first_and_last_event.map(|(first, last)| (first.date(), last.date()));
    let extent = purged_up_to(&plan.survey).zip(newest).or(read_days);
    Ok(Read { table, load, extent })
}

/// The oldest day, but for strays: a row dated 1970, or a late one on a purged day, says nothing of where a purge stands.
fn purged_up_to(survey: &Survey) -> Option<NaiveDate> {
    let usual_rows = survey.values().map(|day| day.rows).sorted().nth(survey.len() / 2)?;
    let is_alone = |day: NaiveDate| day.succ_opt().is_none_or(|next| !survey.contains_key(&next));
    survey.iter().find(|(day, counted)| counted.rows * 10 > usual_rows || !is_alone(**day)).map(|(day, _)| *day)
}

/// The last days are read again for rows that changed in place, and any day whose count or keys differ.
fn plan_catch_up<'a>(
    db: &Connection,
    run: &Run,
    ledger: &Ledger,
    snapshot: &mut Snapshot,
    table: &Table,
    dated_by: &'a Table<'a>,
) -> Result<Plan<'a>> {
    let survey = snapshot.survey(table, dated_by, run.zone).with_context(|| format!("cannot read {}", table.origin))?;
    let last_survey = source_days::read(db, &run.subject.name, table.input.source_name, &table.origin)?;
    let Some(survey) = survey else { return Ok(Plan::default()) };
    let mut plan = Plan { survey, last_survey, ..Plan::default() };
    let last = own_loads(ledger, table).rfind(|load| load.caught_up_to.is_some());
    let last = last.filter(|load| !reading::is_outdated(run, load) && !plan.last_survey.is_empty());
    let Some((last, caught_up_to)) = last.and_then(|load| Some((load.id, load.caught_up_to?))) else { return Ok(plan) };

    let start = Hour::of_date(caught_up_to).plus(-24 * i32::from(run.options.reread_days));
    let recent = Span { start, end: Hour::of_date(run.today()).plus(48) };
    // What was pulled by name since then may differ from both surveys.
    let named = own_loads(ledger, dated_by).filter(|load| load.id > last).filter_map(|load| load.covered);
    let named = named.collect_vec();
    let changed = Span::of_days(changed_days(&plan).into_iter().map(|day| day.to_epoch_days()));
    let days = Span::merge(changed.into_iter().chain(named.iter().copied()).chain([recent]));

    let has_rows = |survey: &Survey| survey.iter().any(|(day, counted)| counted.rows > 0 && holds(&days, *day));
    plan.is_empty = named.is_empty() && dated_by.input.source.updated.is_none();
    plan.is_empty &= !has_rows(&plan.survey) && !has_rows(&plan.last_survey);
    plan.unread.rows = plan.survey.iter().filter(|(day, _)| !holds(&days, **day)).map(|(_, it)| it.rows).sum();
    let oldest = plan.survey.keys().next().map(|day| Span::of_dates(*day, *day));
    plan.spoken_for = Some(oldest.map_or(recent, |oldest| oldest.hull(recent)));
    plan.selection =
        Some(Selection { dated_by, days: days.clone(), updated_on: recent, zone: run.zone, stored_ids: None });
    plan.days = Some(days);
    Ok(plan)
}

fn changed_days(plan: &Plan) -> Vec<NaiveDate> {
    let of = |survey: &Survey, day| survey.get(day).copied().unwrap_or_default();
    let days = plan.survey.keys().chain(plan.last_survey.keys());
    days.filter(|day| of(&plan.survey, *day) != of(&plan.last_survey, *day)).copied().collect()
}

fn plan_named_days<'a>(
    db: &Connection,
    run: &Run,
    ledger: &Ledger,
    dated_by: Option<&'a Table<'a>>,
    days: Span,
) -> Result<Plan<'a>> {
    let mut plan = Plan { days: Some(vec![days]), spoken_for: Some(days), ..Plan::default() };
    let Some(dated_by) = dated_by else { return Ok(plan) };
    let source = dated_by.input.source;
    let stored_ids = match dated_by.id_column() {
        // A row whose time is part of its key can't move.
        _ if source.key.is_empty() || source.time.iter().all(|column| source.key.contains(column)) => None,
        Some(id) => stored_ids(db, run, ledger, &dated_by.input, id, days)?,
        // Only reading the whole table can find the stored rows that have moved to other days.
        None => return Ok(plan),
    };
    plan.selection = Some(Selection { dated_by, days: vec![days], updated_on: days, zone: run.zone, stored_ids });
    Ok(plan)
}

fn stored_ids(
    db: &Connection,
    run: &Run,
    ledger: &Ledger,
    input: &Input,
    id: &str,
    days: Span,
) -> Result<Option<RangeInclusive<i64>>> {
    let Some(time) = table::event_time(input.source) else { return Ok(None) };
    let namesakes = ledger.of_source(input.source_name).filter(|load| load.name.eq_ignore_ascii_case(&input.name));
    let loads = of_loads("_load", &namesakes.map(|load| load.id).collect_vec());
    let (id, table) = (identifier(id), sql::ods_table(&run.subject.name, input.source_name));
    let query = format!("SELECT min({id}), max({id}) FROM {table} WHERE {loads} AND {}", sql::within(&time, &[days]));
    let ends = db.query_row(&query, [], |row| Ok(Option::zip(row.get(0)?, row.get(1)?)))?;
    Ok(ends.map(|(first, last)| first..=last))
}

fn own_loads<'a>(ledger: &'a Ledger, table: &'a Table) -> impl DoubleEndedIterator<Item = &'a Load> {
    ledger.of_source(table.input.source_name).filter(|load| load.origin == table.origin)
}

fn holds(days: &[Span], day: NaiveDate) -> bool {
    days.iter().any(|days| days.overlap(Span::of_dates(day, day)).is_some())
}

/// The table that holds the event times of `table`'s rows: itself, or the one it follows, of the same month.
fn dated_by<'a>(table: &'a Table<'a>, tables: &'a [Table<'a>]) -> Option<&'a Table<'a>> {
    let Some(leader) = &table.input.source.follows else { return Some(table) };
    let named_key = |input: &Input| {
        let columns = input.source.key.iter().filter_map(|name| input.source.columns.get_index_of(name));
        columns.map(|column| input.from_name[column].clone()).collect_vec()
    };
    let leaders =
        tables.iter().filter(|it| it.input.source_name == leader && named_key(&it.input) == named_key(&table.input));
    leaders.exactly_one().ok()
}

/// Month tables are purged as one. A follower that the server can't date goes by the source that it follows.
fn oldest_day(table: &Table, all_read: &[Read]) -> Option<NaiveDate> {
    let first_of = |is_part: &dyn Fn(&Table) -> bool| {
        all_read.iter().filter(|it| is_part(it.table)).filter_map(|it| Some(it.extent?.0)).min()
    };
    let input = &table.input;
    let is_month_of_it = |other: &Table| other.input.source_name == input.source_name && input.month().is_some();
    let own = first_of(&|other| other.origin == table.origin || is_month_of_it(other));
    let has_rows = all_read.iter().any(|it| it.table.origin == table.origin && it.load.rows > 0);
    let leader = input.source.follows.as_deref().filter(|_| has_rows);
    own.or_else(|| first_of(&|other| Some(other.input.source_name) == leader))
}
