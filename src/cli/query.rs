use anyhow::Result;
use comfy_table::{CellAlignment, Table};

use crate::query::{Answer, Format, Limits, Parameters, Plan, Route, Value};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    subject: String,
    /// `tallycube status` lists the reports
    report: String,
    #[command(flatten)]
    question: Question,
    #[arg(long, value_enum, default_value_t = Output::Table)]
    format: Output,
}

/// A report's parameters, as in the HTTP API.
#[derive(clap::Args, serde::Serialize)]
pub struct Question {
    /// 2019, 2019-Q3, 2019-07, 2019-W27, 2019-07-01, 2019-07-01T09, today or yesterday
    #[arg(long, visible_alias = "date")]
    period: Option<String>,
    /// The first period, included
    #[arg(long, value_name = "PERIOD")]
    from: Option<String>,
    /// The last period, included
    #[arg(long, value_name = "PERIOD")]
    to: Option<String>,
    /// 24h, 7d or 4w, ending at --to or with the newest loaded hour or day
    #[arg(long, value_name = "LENGTH")]
    last: Option<String>,
    /// hour, day, week, month, quarter, year or all
    #[arg(long)]
    grain: Option<String>,
    /// Dimensions to group by, between commas
    #[arg(long, value_name = "DIMENSIONS")]
    by: Option<String>,
    /// Measures to return, between commas
    #[arg(long)]
    measures: Option<String>,
    /// One of the report's groupings
    #[arg(long)]
    level: Option<String>,
    /// Columns to sort by, between commas; -visitors is descending
    #[arg(long, allow_hyphen_values = true)]
    order: Option<String>,
    #[arg(long)]
    limit: Option<String>,
    #[arg(long)]
    offset: Option<String>,
    /// previous, week or year
    #[arg(long)]
    compare: Option<String>,
    /// A filter, such as province=广东 or page.starts_with=/a, or any other parameter. May be repeated
    #[arg(long, short, visible_alias = "param", value_name = "NAME=VALUE", value_parser = pair)]
    #[serde(skip)]
    filter: Vec<(String, String)>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Table,
    Json,
    Csv,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

pub fn run(args: Args, settings: &Settings) -> Result<()> {
    let answer = args.question.ask(&args.subject, &args.report, settings)?;
    if let Some(caveat) = answer.caveat() {
        tracing::warn!("{caveat}");
    }
    super::print(match args.format {
        Output::Table => format!("{}\n", table(&answer)).into_bytes(),
        Output::Json => [answer.render(Format::Json), b"\n".to_vec()].concat(),
        Output::Csv => answer.render(Format::Csv),
    })
}

impl Question {
    /// As in a URL.
    pub fn pairs(&self) -> Result<Vec<(String, String)>> {
        let flags = serde_json::to_value(self)?;
        let flags = flags
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name.into(), value.as_str()?.into())));
        Ok(flags.chain(self.filter.iter().cloned()).collect())
    }

    fn ask(&self, subject: &str, report: &str, settings: &Settings) -> Result<Answer> {
        let parameters =
            Parameters::from_pairs(self.pairs()?.into_iter().map(|(name, value)| (name.into(), value.into())))?;
        let (plan, snapshot) = Plan::alone(&settings.db, Route::Report { subject, report }, parameters)?;
        Ok(plan.run(&snapshot, Limits::NONE)?)
    }
}

fn table(answer: &Answer) -> Table {
    // `period` says the same as `time`, in fewer columns.
    let shown = || answer.columns.iter().map(|column| &column.name).enumerate().filter(|(_, name)| *name != "time");
    let mut table = Table::new();
    table.load_style(comfy_table::presets::ASCII_MARKDOWN).set_header(shown().map(|(_, name)| name));
    table.add_rows(answer.rows().map(|row| shown().map(|(column, _)| cell(&row[column])).collect::<Vec<_>>()));
    if let Some(totals) = answer.totals.as_ref().filter(|_| answer.rows().count() > 1) {
        let total = |name: &String| totals.iter().find(|total| total.0 == *name).map(|total| cell(&total.1));
        table.add_row(shown().map(|(column, name)| {
            total(name).unwrap_or_else(|| if column == 0 { "(whole range)" } else { "" }.into())
        }));
    }
    table
}

fn cell(value: &Value) -> comfy_table::Cell {
    let number = |text: String| comfy_table::Cell::new(text).set_alignment(CellAlignment::Right);
    match value {
        Value::Text(text) => super::harmless(text).into(),
        Value::Float(value) => number(format!("{value:.4}")),
        Value::Integer(_) | Value::Decimal { .. } => number(value.to_string()),
        other => other.to_string().into(),
    }
}
