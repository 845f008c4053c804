//! Which files of a table need reading, and which stored rows they speak for.
//!
//! An input is one file, or a partition with all its part files. One that was only moved or copied is not read.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use itertools::Itertools;

use super::files::FileLoad;
use super::ledger::{Ledger, Load, Overlap, Relation, partition_of};
use super::reading::FileReading;
use super::replace::{Purged, Scope};
use super::{Run, State};
use crate::model::Source;

/// What reading some files would give: for each, the hash of its bytes, how it is read and which columns are stored.
type Contents = Vec<(Option<String>, Option<FileReading>, String)>;
type Inputs<'a> = IndexMap<String, Vec<FileLoad<'a>>>;

/// The files, all of one source, that are new or changed.
pub fn plan<'a>(files: Vec<FileLoad<'a>>, state: &mut State) -> Vec<FileLoad<'a>> {
    let (name, source) = (files[0].file.input.source_name, files[0].file.input.source);
    let mut inputs = Inputs::new();
    for it in files {
        inputs.entry(it.load.input(source)).or_default().push(it);
    }
    let moves = moves(&inputs, &state.ledger.by_input(name, source));
    state.loaded.is_worth_keeping |= !moves.is_empty();
    record_moves(&mut state.ledger, name, source, &moves, &inputs);

    let stored = state.ledger.by_input(name, source);
    let by_contents = by_contents(&stored);
    let (mut changed, mut copies) = (Vec::new(), Vec::new());
    for (input, files) in inputs {
        let own = stored.get(&input).map_or(&[][..], Vec::as_slice);
        // Without a key, the same bytes in another partition need not be the same rows.
        let is_original = |twin: &&&String| {
            !source.key.is_empty() || stored[**twin][0].partition_values() == files[0].load.partition_values()
        };
        let twins = by_contents.get(&contents(files.iter().map(|it| &it.load)));
        let original = twins.into_iter().flatten().find(is_original);
        if let Some(&original) = original.filter(|_| own.is_empty()) {
            state.loaded.unchanged_files += files.len();
            let rank = stored[original].iter().map(|load| load.rank()).max();
            copies.push((original.clone(), rank, input, files));
            continue;
        }
        let latest = latest(own);
        let is_unchanged = |it: &FileLoad| latest.get(&it.load.origin).is_some_and(|load| is_same(load, &it.load));
        let (unchanged, mut files): (Vec<_>, Vec<_>) = files.into_iter().partition(is_unchanged);
        state.loaded.unchanged_files += unchanged.len();
        for FileLoad { load, .. } in files.iter_mut().filter(|it| it.load.content.is_some()) {
            load.first_read = latest.get(&load.origin).filter(|it| it.content == load.content).map(|it| it.rank());
        }
        // A copy that is edited stands for its original, if that is gone.
        let originals = by_contents.get(&contents(latest.values().copied())).filter(|_| !files.is_empty());
        let originals = originals.into_iter().flatten().filter(|other| ***other != input && !Path::new(other).exists());
        let own = own.iter().chain(originals.flat_map(|other| &stored[*other])).copied().collect_vec();
        let days = files.first().and_then(|it| it.load.days.clone());
        state.scopes.extend(scope(&input, source, &own, &files).map(|scope| Scope { days, ..scope }));
        changed.extend(files);
    }
    for (original, first_read, copy, files) in copies {
        state.ledger.relate(name, &original, Relation::Holds, &copy);
        for it in files {
            let id = state.ledger.take_id();
            state.ledger.loads.push(Load { id, first_read, is_copy: true, ..it.load });
        }
        state.loaded.is_worth_keeping = true;
    }
    changed
}

/// A job that rewrites a partition without rows leaves only its marker there. Finds such partitions under `arguments`.
pub fn plan_emptied_partitions(run: &Run, arguments: &[String], state: &mut State) {
    let roots = arguments.iter().filter_map(|argument| Path::new(argument).canonicalize().ok()).collect_vec();
    for (name, source) in &run.subject.sources {
        for (input, loads) in state.ledger.by_input(name, source) {
            let (folder, last) = (Path::new(&input), loads[loads.len() - 1]);
            if partition_of(&last.origin) != Some(&input) || !roots.iter().any(|root| folder.starts_with(root)) {
                continue;
            }
            let Ok(marked) = folder.join("_SUCCESS").metadata().and_then(|marker| marker.modified()) else { continue };
            let is_emptied = DateTime::<Utc>::from(marked).naive_utc() > last.loaded_at
                && loads.iter().all(|load| !Path::new(&load.origin).exists())
                && !state.scopes.iter().any(|scope| scope.source == *name && scope.input == input);
            if is_emptied {
                let days = run.days.filter(|_| source.is_dated()).map(|days| vec![days]);
                state.scopes.extend(scope(&input, source, &loads, &[]).map(|scope| Scope { days, ..scope }));
            }
        }
    }
}

/// The stored rows of the files that changed, and of the parts that are gone. `None` if there are no such files.
fn scope(input: &str, source: &Source, stored: &[&Load], changed: &[FileLoad]) -> Option<Scope> {
    let origins: HashSet<&String> = changed.iter().map(|it| &it.load.origin).collect();
    let is_outgoing = |load: &Load| origins.contains(&load.origin) || !Path::new(&load.origin).exists();
    let (replaced, other_parts): (Vec<&Load>, Vec<&Load>) =
        stored.iter().partition(|load| load.is_replaced || is_outgoing(load));
    if changed.is_empty() && replaced.iter().all(|load| load.is_replaced) {
        return None;
    }
    let first = stored.first().copied().or(changed.first().map(|it| &it.load))?;
    // A partition is written whole, and without keys a corrected first row would look like a purged one and a new one.
    let may_be_recent_rows = partition_of(&first.origin).is_none() && !source.key.is_empty();
    let has_same_bytes =
        changed.iter().all(|it| it.load.first_read.is_some()) && latest(&replaced).len() == changed.len();
    Some(Scope {
        source: first.source.clone(),
        input: input.to_owned(),
        replaced: replaced.iter().map(|load| load.id).collect(),
        new: Vec::new(),
        other_parts: other_parts.iter().map(|load| load.id).collect(),
        days: None,
        purged: if may_be_recent_rows { Purged::BeforeItsRows } else { Purged::Nothing },
        has_same_bytes,
    })
}

/// The input that each stored one has become, where its bytes are now found there and no longer where they were.
fn moves(inputs: &Inputs, stored: &HashMap<String, Vec<&Load>>) -> HashMap<String, String> {
    let found: HashMap<&String, &Load> = inputs.values().flatten().map(|it| (&it.load.origin, &it.load)).collect();
    let has_left = |load: &Load| match found.get(&load.origin) {
        Some(now) => now.content != load.content,
        None => !Path::new(&load.origin).exists(),
    };
    let (by_contents, mut moves) = (by_contents(stored), HashMap::new());
    for (input, files) in inputs {
        let mut twins = by_contents.get(&contents(files.iter().map(|it| &it.load))).into_iter().flatten();
        let is_free = |twin: &String| !moves.contains_key(twin) && latest(&stored[twin]).into_values().all(has_left);
        if let Some(&twin) = twins.find(|twin| **twin != input && is_free(twin)) {
            moves.insert(twin.clone(), input.clone());
        }
    }
    // A file that is moved over a stored one replaces that one's rows, so it has to be read.
    let is_blocked = |moves: &HashMap<String, String>, to: &String| stored.contains_key(to) && !moves.contains_key(to);
    while let Some(from) = moves.iter().find(|(_, to)| is_blocked(&moves, to)).map(|(from, _)| from.clone()) {
        moves.remove(&from);
    }
    moves
}

fn record_moves(ledger: &mut Ledger, name: &str, source: &Source, moves: &HashMap<String, String>, inputs: &Inputs) {
    let stored = ledger.by_input(name, source);
    let mut new_places = HashMap::new();
    for (from, to) in moves {
        let before = latest(&stored[from]).into_values().sorted_by_key(|load| &load.content);
        let now = inputs[to].iter().map(|it| &it.load).sorted_by_key(|load| &load.content);
        let by_origin: HashMap<&String, &Load> = before.map(|load| &load.origin).zip(now).collect();
        for load in &stored[from] {
            new_places.insert(load.id, by_origin.get(&load.origin).copied().unwrap_or(&inputs[to][0].load));
        }
    }
    for load in &mut ledger.loads {
        if let Some(now) = new_places.get(&load.id) {
            (load.origin, load.name) = (now.origin.clone(), now.name.clone());
            load.stamp = now.stamp.clone().filter(|_| load.content == now.content);
        }
    }
    let moved = |input: String| moves.get(&input).cloned().unwrap_or(input);
    let follow = |it: Overlap| {
        if it.source == name { Overlap { input: moved(it.input), other: moved(it.other), ..it } } else { it }
    };
    ledger.overlaps = std::mem::take(&mut ledger.overlaps).into_iter().map(follow).collect();
}

/// The last load of each file.
fn latest<'a>(loads: &[&'a Load]) -> HashMap<&'a String, &'a Load> {
    loads.iter().filter(|load| !load.is_replaced).map(|&load| (&load.origin, load)).collect()
}

fn is_same(stored: &Load, new: &Load) -> bool {
    new.content.is_some() && contents([stored]) == contents([new])
}

fn contents<'a>(loads: impl IntoIterator<Item = &'a Load>) -> Contents {
    loads.into_iter().map(|load| (load.content.clone(), load.reading.clone(), load.layout.clone())).sorted().collect()
}

/// The stored inputs whose files were all read whole, oldest first.
fn by_contents<'a>(stored: &'a HashMap<String, Vec<&Load>>) -> HashMap<Contents, Vec<&'a String>> {
    let inputs = stored.iter().sorted_by_key(|(_, loads)| loads[0].id);
    let inputs = inputs.map(|(input, loads)| (contents(latest(loads).into_values()), input));
    inputs.filter(|(files, _)| !files.is_empty() && files.iter().all(|file| file.0.is_some())).into_group_map()
}
