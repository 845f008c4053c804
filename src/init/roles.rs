//! What each column is good for, judged by its values first and its name second.

use std::cmp::Reverse;

use anyhow::{Result, bail, ensure};
use chrono::Datelike;
use itertools::Itertools;

use super::personal::is_personal;
use super::profile::{MANY, Profile, Table, refuse_doubts};
use crate::source::heading::{CATEGORIES, DOCUMENTS, GOODS, Kind, PEOPLE};

const TIMES: &str = "time date timestamp datetime ts at dt day month created 时间 日期 月份";
const EVENT_TIMES: &str = "create created opened order event invoice transaction start 创建 下单 交易";
const UPDATE_TIMES: &str = "update updated modify modified changed 更新 修改";
/// An id with no more values than this, such as a store's, is something to group by.
const MOST_CODES: usize = 300;
/// Longer values are prose.
const LONGEST_LABEL: usize = 300;

pub const UNIQUE_ID: Role = Role::Unused("each row has its own");
pub const MIXED_UNITS: Role = Role::Unused("its numbers are of several units");
const TOO_MANY_VALUES: Role = Role::Unused("it has too many values to group by");

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Time,
    Entity,
    /// Counted distinctly.
    Id,
    Dimension,
    Sum,
    /// A number that means nothing when added up.
    Average,
    /// Why it is left out.
    Unused(&'static str),
}

/// One for each column.
pub fn assign(table: &Table) -> Result<Vec<Role>> {
    let time = event_time(table)?;
    let mut roles = table.columns.iter().map(role).collect_vec();
    roles[time] = Role::Time;
    if let Some(entity) = entity(table, &roles) {
        roles[entity] = Role::Entity;
    }
    for (index, (column, role)) in table.columns.iter().zip(&mut roles).enumerate() {
        // An ingest takes one bad field in a hundred.
        let damage = column.damage.as_ref().filter(|_| 100 * column.damaged > table.rows);
        match (*role, damage) {
            (Role::Entity, Some(damage)) => bail!("{} {damage}", column.name),
            (Role::Id | Role::Dimension, Some(_)) => *role = Role::Unused("its values have lost digits or letters"),
            (Role::Sum | Role::Average, _) if column.clash.is_some() => *role = MIXED_UNITS,
            (Role::Sum, _) if column.is_money() && table.repeats_on_lines(index) => {
                *role = Role::Unused("it repeats on each line of an order, so its sum would be too large");
            }
            _ => {}
        }
    }

    let mut fits = Vec::new();
    for (column, role) in table.columns.iter().zip(&roles) {
        // Once its order is known, another time may be the better one.
        if *role == Role::Time || is_time(column) && column.heading.has(EVENT_TIMES) {
            fits.push((column, &column.times));
        } else if matches!(role, Role::Sum | Role::Average) {
            fits.push((column, &column.numbers));
        }
    }
    refuse_doubts(fits)?;
    let time = &table.columns[time];
    ensure!(time.past_times > 0, "the times of {} lie in the future. Give a table of past events", time.name);
    Ok(roles)
}

/// The column that says when a row last changed.
pub fn update_time(table: &Table) -> Option<usize> {
    let times = table.columns.iter().enumerate().filter(|(_, column)| is_update_time(column));
    times.min_by_key(|(_, column)| !column.is_set_on_update()).map(|(index, _)| index)
}

fn is_update_time(column: &Profile) -> bool {
    let is_typed_time = column.mysql.as_ref().is_some_and(|it| it.is_time());
    column.is_set_on_update() || column.heading.has(UPDATE_TIMES) && (is_time(column) || is_typed_time)
}

fn event_time(table: &Table) -> Result<usize> {
    let columns = || table.columns.iter().enumerate().filter(|(_, column)| !is_personal(column));
    let mut times = columns().filter(|(_, column)| is_time(column)).collect_vec();
    if times.is_empty() {
        times = columns().filter(|(_, column)| may_be_epoch_time(column)).collect();
    }
    let fitness = |(index, column): &&(usize, &Profile)| {
        let is_event = column.past_times > 0 && !is_update_time(column);
        (is_event, column.past_times * 100 / table.rows, column.heading.has(EVENT_TIMES), Reverse(*index))
    };
    if let Some((time, _)) = times.iter().max_by_key(fitness) {
        return Ok(*time);
    }
    if let Some(Profile { name, .. }) = table.columns.iter().find(|column| column.may_be_day_numbers()) {
        bail!(
            "no column holds dates or times. If {name} holds a spreadsheet's day numbers, format it as dates and save again"
        );
    }
    let is_near = |it: &&Profile| it.times.holds_more_often_than_not() || it.heading.has(TIMES);
    let failed = columns().map(|(_, column)| column).filter(is_near).filter(|it| it.times.failure.is_some());
    if let Some(Profile { name, times, .. }) = failed.min_by_key(|column| column.times.failures()) {
        bail!("no column holds dates or times. In {name}, {}", times.failure.as_deref().unwrap_or_default());
    }
    bail!("no column holds dates or times. Add one, with values such as 2019-07-01 09:05:00")
}

/// Many numbers could be read as epoch times, so those need a name that says so.
fn is_time(column: &Profile) -> bool {
    let may_be_number = column.numbers.mostly_holds() || !column.shape.has_non_digits;
    column.times.mostly_holds() && (!may_be_number || column.heading.has(TIMES))
}

/// Where no column is named as a time, recent times in a column that is not named as anything else will do.
fn may_be_epoch_time(column: &Profile) -> bool {
    let is_recent = column.first_and_last.is_some_and(|(first, _)| first.year() >= 2000);
    column.heading.kind == Kind::Unknown && column.past_times == column.present && is_recent && column.shape.is_code()
}

fn entity(table: &Table, roles: &[Role]) -> Option<usize> {
    let mut candidates = Vec::new();
    for (index, (column, role)) in table.columns.iter().zip(roles).enumerate() {
        let heading = &column.heading;
        let may_identify = matches!(*role, Role::Id | Role::Dimension | UNIQUE_ID | TOO_MANY_VALUES);
        let is_person = match heading.kind {
            Kind::Id => heading.has(PEOPLE) && !heading.has(DOCUMENTS),
            // `device` may hold only phone and tablet.
            Kind::Person | Kind::Name => heading.has(PEOPLE) && !column.is_label(10),
            _ => false,
        };
        // Orders and products don't come back, so their retention would say nothing.
        let may_be_person =
            *role == Role::Id && column.distinct() > 10 && !heading.has(DOCUMENTS) && !heading.has(GOODS);
        if may_identify && is_person || may_be_person {
            candidates.push((is_person, heading.kind == Kind::Id, column.distinct(), Reverse(index)));
        }
    }
    candidates.into_iter().max().map(|(.., Reverse(index))| index)
}

fn role(column: &Profile) -> Role {
    let (heading, shape) = (&column.heading, &column.shape);
    if column.is_binary() {
        return Role::Unused("it holds bytes, and not text");
    }
    if column.present == 0 {
        return Role::Unused("it is empty");
    }
    if is_personal(column) {
        return Role::Unused("it looks personal");
    }
    if is_time(column) {
        return Role::Unused("it is another time");
    }
    if shape.is_clock() && !column.is_money() || heading.kind == Kind::Time && shape.may_be_clock() {
        return Role::Unused("it is a time of day");
    }
    if let Some(role) = figure(column) {
        return role;
    }
    let repeats = column.has_repeats && column.distinct() < MANY;
    let is_id = match heading.kind {
        // Codes such as SPRING or DE are labels.
        Kind::Id => shape.has_digits || !repeats,
        Kind::Person | Kind::Thing => shape.may_be_id(),
        Kind::Category => false,
        _ => shape.is_code() || shape.counts_rows(),
    };
    match is_id {
        true if !column.has_repeats => UNIQUE_ID,
        true if column.is_label(MOST_CODES) || heading.has(CATEGORIES) && repeats => Role::Dimension,
        true => Role::Id,
        false if shape.longest > LONGEST_LABEL => Role::Unused("it is long text"),
        false if repeats || column.present <= 20 => Role::Dimension,
        false => TOO_MANY_VALUES,
    }
}

/// The role of a column of numbers, unless they are ids or codes.
fn figure(column: &Profile) -> Option<Role> {
    let shape = &column.shape;
    if !column.is_number() {
        return None;
    }
    let is_share = shape.has_fractions && shape.is_within(1);
    Some(match column.heading.kind {
        _ if shape.has_percent_sign => Role::Average,
        Kind::Price | Kind::Level => Role::Average,
        _ if shape.has_currency_sign => Role::Sum,
        Kind::Amount | Kind::Quantity | Kind::Count => Role::Sum,
        Kind::Coordinate => Role::Unused("it is a coordinate"),
        Kind::Id | Kind::Name => return None,
        Kind::Time => Role::Average,
        Kind::Discount if shape.is_within(100) => Role::Average,
        Kind::Category | Kind::Person | Kind::Thing if !shape.has_fractions => return None,
        Kind::Unknown if shape.is_code() || shape.counts_rows() => return None,
        _ if is_share => Role::Average,
        _ => Role::Sum,
    })
}
