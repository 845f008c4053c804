//! Retention, lifecycle, funnels and paths, as answers.

mod rows;

use itertools::Itertools;

use super::answer::Meta;
use super::scope::{Selection, coded_filters, normal_filters};
use super::{Answer, AnswerMeta, Code, Limits, Parameters, Refusal, ServedCube, Snapshot};
use crate::calendar::{Grain, Span};
use crate::engine::{Field, Rows};
use crate::model::{Analysis, AnalysisKind};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Behaviour {
    pub(super) selection: Selection,
    pub(super) analysis: Analysis,
}

/// The keys of an analysis's rows.
pub fn columns(kind: AnalysisKind) -> &'static [&'static str] {
    match kind {
        AnalysisKind::Retention => &["period", "time", "offset", "entities", "retained", "rate"],
        AnalysisKind::Lifecycle => &["period", "time", "churned", "came_back"],
        AnalysisKind::Funnel => &["step", "name", "entities", "rate", "step_rate"],
        AnalysisKind::Paths => &["step", "source", "target", "sessions"],
    }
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
        match &mut analysis {
            Analysis::Funnel(funnel) => {
                for step in &mut funnel.steps {
                    step.filters = normal_filters(std::mem::take(&mut step.filters), cube)?;
                }
            }
            Analysis::Lifecycle(_) => {
                selection.range = Grain::Day.widen(selection.range);
                if let Some(filter) =
                    selection.filters.iter().find(|it| matches!(cube.dimension(&it.dimension), Ok(Field::IsNew(_))))
                {
                    let message = format!(
                        "a lifecycle looks back past the range, so `{}` has no meaning in it. Leave it out",
                        filter.dimension
                    );
                    return Err(Code::InvalidParameter.because(message));
                }
            }
            Analysis::Retention(_) | Analysis::Paths(_) => {}
        }
        Ok(Behaviour { selection, analysis })
    }

    /// Everything that [`Behaviour::run`] may read of the cube.
    pub(super) fn fields(&self, cube: &ServedCube) -> Vec<Field> {
        let (definition, layout) = (cube.definition(), &cube.loaded.layout);
        let mut named = self.selection.filters.iter().map(|filter| &filter.dimension).collect_vec();
        match &self.analysis {
            Analysis::Funnel(funnel) => {
                named.extend(funnel.steps.iter().flat_map(|step| &step.filters).map(|filter| &filter.dimension));
            }
            Analysis::Paths(paths) => named.push(&paths.dimension),
            Analysis::Retention(_) | Analysis::Lifecycle(_) => {}
        }
        let ids = definition.entities().chain(&definition.session).filter_map(|id| layout.text_column(id));
        named.into_iter().map(|name| layout.field(name)).chain(ids.map(Field::Column)).collect()
    }

    pub(super) fn run(&self, snapshot: &Snapshot, limits: Limits) -> Result<Answer, Refusal> {
        let Behaviour { selection, analysis } = self;
        let cube = snapshot.cube(&selection.cube)?;
        let (definition, layout) = (cube.definition(), &cube.loaded.layout);
        let filters = coded_filters(&selection.filters, cube)?;
        let nothing = Span { start: selection.range.start, end: selection.range.start };
        let span = selection.range.overlap(cube.loaded_span()?).unwrap_or(nothing);
        let of = |id: &Option<String>| {
            let id = id.as_ref().or(definition.entity.as_ref()).and_then(|id| layout.text_column(id));
            Rows { id: id.expect("resolving checked the entity"), span, filters: &filters, deadline: limits.deadline }
        };
        let (values, total_rows) = match analysis {
            Analysis::Retention(asked) => rows::retention(cube, of(&asked.entity), asked, analysis.grain(), limits)?,
            Analysis::Lifecycle(asked) => rows::lifecycle(cube, of(&asked.entity), asked, limits)?,
            Analysis::Funnel(asked) => {
                rows::funnel(cube, &|step| of(&step.entity.clone().or(asked.entity.clone())), asked)?
            }
            Analysis::Paths(asked) => rows::paths(cube, of(&definition.session), asked, limits)?,
        };
        Ok(Answer {
            columns: columns(analysis.kind()).iter().map(|&name| name.to_owned()).collect(),
            values,
            totals: None,
            meta: Meta::Cube(AnswerMeta::new(snapshot, cube, selection, analysis.grain(), total_rows)),
        })
    }
}
