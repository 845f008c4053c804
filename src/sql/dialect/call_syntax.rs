//! The syntax of a function call: its arguments, and the clauses of aggregates and windows.

use itertools::Itertools;
use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, Ident,
    NamedWindowExpr, OrderByExpr, OrderByOptions, OrderBySort, WindowFrameBound, WindowFrameUnits, WindowSpec,
    WindowType,
};

use super::analyser::{Analyser, unsupported};
use super::calls::unknown_function;
use super::typed::{Call, Typed, places};
use crate::sql::error::{Result, State};
use crate::sql::functions::{self, Kind};
use crate::sql::syntax::{self, folded};
use crate::sql::types::{Category, INSTANT, SqlType as T, TIMESTAMP};

/// The only function whose arguments have names.
const MAKE_INTERVAL: [&str; 7] = ["years", "months", "weeks", "days", "hours", "mins", "secs"];

pub fn sorted_by(expr: Expr, written: &OrderByOptions) -> Result<OrderByExpr> {
    if let Some(OrderBySort::Using(_)) = written.sort {
        return Err(unsupported("ORDER BY with USING"));
    }
    let nulls_first = written.nulls_first.or(Some(written.sort == Some(OrderBySort::Desc)));
    Ok(OrderByExpr { expr, options: OrderByOptions { sort: written.sort.clone(), nulls_first }, with_fill: None })
}

impl Analyser<'_> {
    pub fn function(&mut self, function: &Function) -> Result<Typed> {
        let name = match &function.name.0.iter().filter_map(|part| part.as_ident()).map(folded).collect_vec()[..] {
            [name] => name.clone(),
            [schema, name] if schema == "pg_catalog" || schema == "information_schema" => name.clone(),
            _ => return Err(unknown_function(&function.name.to_string())),
        };
        let list = match &function.args {
            FunctionArguments::List(list) => Some(list),
            FunctionArguments::None => None,
            FunctionArguments::Subquery(query) if name == "array" => {
                let rows = self.subquery(query)?;
                let kind = Some(rows.kind.clone()).filter(|kind| kind.item().is_none());
                let kind = kind.ok_or_else(|| unsupported("an array of arrays"))?.array();
                return Ok(Typed::native("array", "ARRAY$1", vec![rows], kind));
            }
            FunctionArguments::Subquery(_) => return Err(unsupported(format!("`{function}`"))),
        };
        let written = list.map_or(&[][..], |list| &list.args);
        let is_hidden = self.operands.is_none() && functions::named(&name).iter().any(|it| it.is_hidden());
        if is_hidden || function.null_treatment.is_some() || function.parameters != FunctionArguments::None {
            return Err(unsupported(format!("`{function}`")));
        }
        let kind = functions::kind_of(&name).unwrap_or(Kind::Plain);
        let has_clauses = list.is_some_and(|list| list.duplicate_treatment.is_some() || !list.clauses.is_empty());
        let fits = match kind {
            Kind::Plain | Kind::Set => !has_clauses && function.filter.is_none() && function.over.is_none(),
            Kind::Window => !has_clauses && function.filter.is_none() && function.over.is_some(),
            Kind::Ordered => !has_clauses && function.over.is_none(),
            Kind::Aggregate => true,
        };
        if !fits || function.within_group.len() != usize::from(kind == Kind::Ordered) {
            return Err(
                State::Syntax.because(format!("`{name}` needs other clauses than it has. Check OVER and WITHIN GROUP"))
            );
        }
        let mut arguments = self.arguments(&name, written)?;
        match (name.as_str(), &arguments[..]) {
            ("coalesce" | "greatest" | "least", [_, ..]) => return self.choice(&name, arguments),
            ("nullif", [value, other]) => return self.nullif(value.clone(), other.clone()),
            ("grouping", [_, ..]) => {
                return Ok(Typed::native(&name, &format!("grouping({})", places(arguments.len())), arguments, T::Int4));
            }
            ("pg_typeof", [value]) => return Ok(Typed::constant(value.kind.to_string(), T::Text)),
            ("date", [value])
                if value.kind.category() == Category::String || [T::Unknown, T::Date].contains(&value.kind) =>
            {
                return self.convert(value.clone(), &T::Date);
            }
            _ => {}
        }
        if let Some(answer) = self.of_session(&name, &arguments)? {
            return Ok(answer);
        }
        arguments.extend(self.exprs(function.within_group.iter().map(|key| &key.expr))?);
        let mut typed = self.call(&name, arguments)?;
        if let (Expr::Function(call), Kind::Aggregate | Kind::Ordered | Kind::Window) = (&mut typed.expr, kind) {
            self.add_clauses(call, function)?;
        }
        Ok(typed)
    }

    fn arguments(&mut self, name: &str, written: &[FunctionArg]) -> Result<Vec<Typed>> {
        let mut arguments =
            vec![Typed::constant(0, T::Int4); if name == "make_interval" { MAKE_INTERVAL.len() } else { 0 }];
        let named = |key: &Ident| MAKE_INTERVAL.iter().position(|it| name == "make_interval" && *it == folded(key));
        for (place, argument) in written.iter().enumerate() {
            let (place, expr) = match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" && written.len() == 1 => break,
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => (Some(place), expr),
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(expr), .. }
                | FunctionArg::ExprNamed { name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(expr), .. } => {
                    (named(name), expr)
                }
                _ => return Err(unsupported(format!("the argument `{argument}`"))),
            };
            let (place, value) =
                (place.ok_or_else(|| unsupported(format!("the argument `{argument}`")))?, self.expr(expr)?);
            if place < arguments.len() { arguments[place] = value } else { arguments.push(value) }
        }
        Ok(arguments)
    }

    /// The functions that ask about the session or its clock.
    pub fn of_session(&mut self, name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
        let now = Typed::constant(self.now, INSTANT);
        let kind = match (name, arguments) {
            ("now" | "current_timestamp" | "transaction_timestamp", []) => return Ok(Some(now)),
            ("current_date", []) => T::Date,
            ("localtimestamp", []) => TIMESTAMP,
            ("localtime", []) => T::Time,
            _ => {
                let arguments = arguments.iter().map(|argument| &argument.expr).collect_vec();
                let Some(answer) = self.session.answer(name, &arguments, self.published.timezone)? else {
                    return Ok(None);
                };
                let (answer, is_text) = (self.expr(&answer)?, ["version", "current_setting"].contains(&name));
                let is_name = answer.kind == T::Unknown && !is_text;
                return if is_name { self.convert(answer, &T::Name) } else { self.settled(answer) }.map(Some);
            }
        };
        self.convert(now, &kind).map(Some)
    }

    fn add_clauses(&mut self, call: &mut Function, written: &Function) -> Result<()> {
        let template = Call::of(call).map(|it| it.template).unwrap_or_default();
        let first = syntax::arguments(call).first().map(|it| (*it).clone());
        let (FunctionArguments::List(own), FunctionArguments::List(list)) = (&mut call.args, &written.args) else {
            return Ok(());
        };
        if let [key] = &written.within_group[..]
            && let Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(sorted))) = own.args.pop()
        {
            call.within_group = vec![sorted_by(sorted, &key.options)?];
        }
        for clause in &list.clauses {
            let FunctionArgumentClause::OrderBy(keys) = clause else { return Err(unsupported(clause)) };
            own.clauses.push(FunctionArgumentClause::OrderBy(self.sort_keys(keys)?));
        }
        if list.duplicate_treatment == Some(DuplicateTreatment::Distinct) {
            // Each part of a form drops its own repeats, which are the call's only where it reads the plain argument.
            let parts = template.matches(")}").count();
            if written.over.is_some() || parts > 1 && parts != template.matches("($1)}").count() {
                return Err(unsupported(format!("DISTINCT in `{written}`")));
            }
            own.duplicate_treatment = list.duplicate_treatment;
            // PostgreSQL finds the repeats by sorting.
            if let Some(first) = first.filter(|_| own.clauses.is_empty() && template.contains("_agg(")) {
                own.clauses.push(FunctionArgumentClause::OrderBy(vec![sorted_by(first, &OrderByOptions::default())?]));
            }
        }
        call.filter = written.filter.as_ref().map(|it| self.condition(it, "FILTER").map(Box::new)).transpose()?;
        let window = written.over.as_ref().map(|window| self.spelled_out(window, 0)).transpose()?;
        call.over = window.map(|window| self.window(window).map(WindowType::WindowSpec)).transpose()?;
        Ok(())
    }

    /// A key of ORDER BY, GROUP BY or PARTITION BY.
    pub fn key(&mut self, expr: &Expr) -> Result<Typed> {
        let key = self.expr(expr).and_then(|it| self.settled(it))?;
        if key.kind == T::Json { Err(unsupported("sorting or grouping by json")) } else { Ok(key) }
    }

    fn sort_keys(&mut self, keys: &[OrderByExpr]) -> Result<Vec<OrderByExpr>> {
        keys.iter().map(|key| sorted_by(self.key(&key.expr)?.into_key(), &key.options)).collect()
    }

    /// With the parts of the windows that it names.
    fn spelled_out(&self, window: &WindowType, depth: usize) -> Result<WindowSpec> {
        let (name, own) = match window {
            WindowType::WindowSpec(own @ WindowSpec { window_name: Some(name), .. }) => (name, Some(own)),
            WindowType::WindowSpec(own) => return Ok(own.clone()),
            WindowType::NamedWindow(name) => (name, None),
        };
        let known = self.scopes.last().map_or(&[][..], |scope| &scope.windows);
        let base = match known.iter().find(|it| folded(&it.0) == folded(name)).map(|it| &it.1) {
            Some(NamedWindowExpr::WindowSpec(base)) if depth < known.len() => WindowType::WindowSpec(base.clone()),
            _ => return Err(State::UnknownObject.because(format!("there is no window `{name}`. Define it in WINDOW"))),
        };
        let mut base = self.spelled_out(&base, depth + 1)?;
        let Some(own) = own else { return Ok(base) };
        if !own.partition_by.is_empty()
            || base.window_frame.is_some()
            || !own.order_by.is_empty() && !base.order_by.is_empty()
        {
            return Err(State::Syntax.because(format!("a window cannot change what `{name}` has. Write it out")));
        }
        base.order_by.extend(own.order_by.iter().cloned());
        Ok(WindowSpec { window_frame: own.window_frame.clone(), ..base })
    }

    fn window(&mut self, mut window: WindowSpec) -> Result<WindowSpec> {
        if let Some(frame) = &mut window.window_frame {
            for bound in [&mut frame.start_bound].into_iter().chain(&mut frame.end_bound) {
                let (WindowFrameBound::Preceding(Some(offset)) | WindowFrameBound::Following(Some(offset))) = bound
                else {
                    continue;
                };
                let sorted = window.order_by.first().filter(|_| frame.units == WindowFrameUnits::Range);
                let kind = match sorted.map(|key| self.expr(&key.expr)).transpose()?.map(|key| key.kind) {
                    Some(T::Date | T::Timestamp(_)) => T::Interval,
                    Some(T::Decimal(_)) => T::Numeric,
                    Some(T::Float8) => T::Float8,
                    Some(kind) if !kind.is_integer() => {
                        return Err(unsupported(format!("a RANGE with an offset over this {kind}")));
                    }
                    _ => T::Int8,
                };
                let value = self.expr(offset).and_then(|it| self.coerce(it, &kind, "a frame"))?;
                **offset = Some(value).filter(|it| it.kind != T::Numeric).ok_or_else(|| unsupported(&offset))?.expr;
            }
        }
        window.partition_by = window.partition_by.iter().map(|key| self.key(key).map(Typed::into_key)).try_collect()?;
        Ok(WindowSpec { order_by: self.sort_keys(&window.order_by)?, ..window })
    }
}
