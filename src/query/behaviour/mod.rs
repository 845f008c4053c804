//! Retention, lifecycle, funnels and paths, as answers.

mod paths;
mod rows;

use itertools::Itertools;

use super::answer::Meta;

use super::{
    Answer, AnswerMeta, Code, Column, Limits, Parameters, Predicate, Refusal, Selection, ServedCube, Snapshot,
    ValueType,
};
use crate::calendar::{Grain, Span};
use crate::engine::{CohortRules, Field, Rows};
use crate::model::{Analysis, AnalysisKind, Cohort, Filter, FunnelMode, Step};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Behaviour {
    pub(super) selection: Selection,
    /// Without its filters, which are the predicates below.
    pub(super) analysis: Analysis,
    /// For each step of a funnel.
    steps: Vec<Predicate>,
    /// On the row by which an entity joins a cohort, or a session begins.
    start: Predicate,
    /// On the rows by which an entity comes back.
    returning: Predicate,
}

/// The keys of an analysis's rows.
pub fn columns(kind: AnalysisKind) -> &'static [&'static str] {
    match kind {
        AnalysisKind::Retention => &["period", "time", "offset", "entities", "retained", "rate", "retained_so_far"],
        AnalysisKind::Lifecycle => &["period", "time", "churned", "came_back"],
        AnalysisKind::Funnel => &["step", "name", "entities", "rate", "step_rate"],
        AnalysisKind::Paths => &["step", "source", "target", "sessions"],
    }
}

fn column(name: &str) -> Column {
    let kind = match name {
        "time" => ValueType::Time,
        "period" | "name" | "source" | "target" => ValueType::Text,
        "rate" | "step_rate" => ValueType::Float,
        _ => ValueType::Integer,
    };
    Column::new(name, kind)
}

impl Behaviour {
    pub(super) fn resolve(
        mut selection: Selection,
        kind: AnalysisKind,
        parameters: Parameters,
        cube: &ServedCube,
    ) -> Result<Behaviour, Refusal> {
        cube.require_rows("a behaviour analysis")?;
        let mut analysis = match kind {
            AnalysisKind::Retention => Analysis::Retention(parameters.finish()?),
            AnalysisKind::Lifecycle => Analysis::Lifecycle(parameters.finish()?),
            AnalysisKind::Funnel => Analysis::Funnel(parameters.finish()?),
            AnalysisKind::Paths => Analysis::Paths(parameters.finish()?),
        };
        analysis.check(cube.definition()).map_err(|problem| Code::InvalidParameter.because(problem))?;
        let (mut steps, mut start, mut returning) = (Vec::new(), Predicate::default(), Predicate::default());
        let take = |filters: &mut Vec<Filter>| Predicate::of_filters(std::mem::take(filters), cube);
        match &mut analysis {
            Analysis::Funnel(funnel) => {
                let entry = take(&mut funnel.start)?;
                for step in &mut funnel.steps {
                    let predicate = take(&mut step.filters)?;
                    step.name = step.name.take().or(step.title.take().map(|title| title.en));
                    step.name.get_or_insert_with(|| predicate.filters().flat_map(|filter| &filter.values).join(", "));
                    let is_entry = steps.is_empty() || funnel.mode == FunnelMode::Any;
                    steps.push(if is_entry { predicate.and(&entry) } else { predicate });
                }
            }
            Analysis::Lifecycle(_) => {
                selection.range = Grain::Day.widen(selection.span()).into();
                if let Some(filter) = selection
                    .predicate
                    .filters()
                    .find(|it| matches!(cube.dimension(&it.dimension), Ok(Field::IsNew(_))))
                {
                    let message = format!(
                        "a lifecycle looks back past the range, so `{}` has no meaning in it. Leave it out",
                        filter.dimension
                    );
                    return Err(Code::InvalidParameter.because(message));
                }
            }
            Analysis::Retention(retention) => {
                (start, returning) = (take(&mut retention.start)?, take(&mut retention.returning)?)
            }
            Analysis::Paths(paths) => start = take(&mut paths.start)?,
        }
        Ok(Behaviour { selection, analysis, steps, start, returning })
    }

    /// Everything that [`Behaviour::run`] may read of the cube.
    pub(super) fn fields(&self, cube: &ServedCube) -> Vec<Field> {
        let (definition, layout) = (cube.definition(), &cube.loaded.layout);
        let predicates = self.steps.iter().chain([&self.selection.predicate, &self.start, &self.returning]);
        let mut fields = predicates.flat_map(Predicate::fields).collect_vec();
        if let Analysis::Paths(paths) = &self.analysis {
            fields.push(layout.field(&paths.dimension));
        }
        let ids = definition.entities().chain(&definition.session).filter_map(|id| layout.text_column(id));
        fields.extend(ids.map(Field::Column));
        fields
    }

    pub(super) fn run(&self, snapshot: &Snapshot, limits: Limits) -> Result<Answer, Refusal> {
        let Behaviour { selection, analysis, steps, .. } = self;
        let cube = snapshot.cube(&selection.cube)?;
        let (definition, layout) = (cube.definition(), &cube.loaded.layout);
        let filters = selection.predicate.coded(cube)?;
        let (start, returning) = (self.start.coded(cube)?, self.returning.coded(cube)?);
        let range = selection.span();
        let nothing = Span { end: range.start, ..range };
        let span = range.overlap(cube.loaded_span()?).unwrap_or(nothing);
        let of = |id: &Option<String>| {
            let id = id.as_ref().or(definition.entity.as_ref()).and_then(|id| layout.text_column(id));
            Rows { id: id.expect("resolving checked the entity"), span, filters: &filters, deadline: limits.deadline }
        };
        let (values, total_rows) = match analysis {
            Analysis::Retention(asked) => {
                let rules = CohortRules { of_new: asked.cohort == Cohort::New, start: &start, returning: &returning };
                rows::retention(cube, of(&asked.entity), range, rules, asked.offsets.into(), analysis.grain(), limits)?
            }
            Analysis::Lifecycle(asked) => rows::lifecycle(cube, of(&asked.entity), asked, limits)?,
            Analysis::Funnel(asked) => {
                let rows_of = |step: &Step| of(&step.entity.clone().or(asked.entity.clone()));
                rows::funnel(cube, &rows_of, asked, &selection.predicate, steps)?
            }
            Analysis::Paths(asked) => paths::rows(cube, of(&definition.session), &start, asked, limits)?,
        };
        Ok(Answer {
            columns: columns(analysis.kind()).iter().map(|name| column(name)).collect(),
            values,
            totals: None,
            meta: Meta::Cube(Box::new(AnswerMeta::new(snapshot, cube, selection, analysis.grain(), total_rows))),
        })
    }
}
