//! Expressions with their types: constants and calls.

use serde::{Deserialize, Serialize};
use sqlparser::ast::{
    Array, CastKind, DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments,
    Ident, ObjectName, TimezoneInfo, Value,
};

use crate::sql::syntax::{self, arguments, function_name, parts, path};
use crate::sql::types::SqlType;
use crate::sql::values::zone::Zone;
use crate::sql::values::{Datum, casts};

/// With more decimal places, a DECIMAL would have too few digits left before its point.
pub const LARGEST_FIXED_SCALE: u32 = 12;
const LARGEST_FIXED_MAGNITUDE: i64 = 20;

#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub kind: SqlType,
    /// Its value, where that is known already.
    pub constant: Option<Datum>,
    /// For a choice among DECIMALs of several scales: its value at the largest scale, and the scale that it shows.
    pub parts: Option<Box<[Typed; 2]>>,
}

/// What the typing found for a call. A syntax tree has no place for that, so it stands where the function's schema would.
#[derive(Serialize, Deserialize)]
pub struct Call {
    /// As in `Form::Sql`.
    pub template: String,
    pub arguments: Vec<SqlType>,
    pub result: SqlType,
    pub zone: Option<Zone>,
}

impl Call {
    pub fn of(function: &Function) -> Option<Call> {
        let [call, _] = parts(&function.name)[..] else { return None };
        serde_json::from_str(call).ok()
    }

    /// What `expr` casts, and how.
    pub fn of_cast(expr: &Expr) -> Option<(&Expr, Call)> {
        let Expr::Function(function) = expr else { return None };
        let operand = arguments(function).pop().filter(|_| function_name(function) == "cast")?;
        Some((operand, Call::of(function)?))
    }

    pub fn name(&self, name: &str) -> ObjectName {
        path(&[&serde_json::to_string(self).unwrap_or_default(), name])
    }
}

/// A template that gives its value the very type that holds `kind`.
pub fn held_as(template: &str, kind: &SqlType) -> String {
    match kind {
        SqlType::Bool | SqlType::Row | SqlType::Numbered(_) => format!("({template})"),
        SqlType::Numeric => format!("(({template}) COLLATE nocase)"),
        _ => format!("CAST({template} AS {})", kind.stored_as()),
    }
}

impl Typed {
    pub fn new(expr: Expr, kind: SqlType) -> Typed {
        Typed { expr, kind, constant: None, parts: None }
    }

    pub fn boolean(expr: Expr) -> Typed {
        Typed::new(expr, SqlType::Bool)
    }

    pub fn constant(value: impl Into<Datum>, kind: SqlType) -> Typed {
        let value = value.into();
        Typed { expr: written(&value, &kind), kind, constant: Some(value), parts: None }
    }

    /// A constant `numeric` as a DECIMAL, where that is wide enough.
    pub fn narrowed(self) -> Typed {
        match &self.constant {
            Some(Datum::Numeric(it))
                if it.scale <= LARGEST_FIXED_SCALE && it.magnitude() <= LARGEST_FIXED_MAGNITUDE =>
            {
                Typed::constant(it.clone(), SqlType::Decimal(it.scale))
            }
            _ => self,
        }
    }

    pub fn call(name: &str, template: String, arguments: Vec<Typed>, result: SqlType, zone: Option<Zone>) -> Typed {
        let (exprs, arguments): (Vec<_>, _) = arguments.into_iter().map(|it| (it.expr, it.kind)).unzip();
        let args = exprs.into_iter().map(|expr| FunctionArg::Unnamed(FunctionArgExpr::Expr(expr))).collect();
        let function = Function {
            name: Call { template, arguments, result: result.clone(), zone }.name(name),
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args: FunctionArguments::List(FunctionArgumentList {
                duplicate_treatment: None,
                args,
                clauses: Vec::new(),
            }),
            within_group: Vec::new(),
            filter: None,
            null_treatment: None,
            over: None,
        };
        Typed::new(Expr::Function(function), result)
    }

    /// A call that DuckDB computes itself.
    pub fn native(name: &str, template: &str, arguments: Vec<Typed>, result: SqlType) -> Typed {
        Typed::call(name, held_as(template, &result), arguments, result, None)
    }

    pub fn array(items: Vec<Typed>, item: SqlType) -> Typed {
        if let Some(values) = items.iter().map(|it| it.constant.clone()).collect::<Option<Vec<_>>>() {
            return Typed::constant(values, item.array());
        }
        Typed::native("array", &format!("list_value({})", places(items.len())), items, item.array())
    }

    pub fn text(&self) -> Option<&str> {
        if let Some(Datum::Text(text)) = &self.constant { Some(text) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.constant, Some(Datum::Null))
    }

    /// For GROUP BY and ORDER BY, where DuckDB would take a bare constant for the place of an output.
    pub fn into_key(self) -> Expr {
        let kind = self.kind.clone();
        if self.constant.is_some() { Typed::native("cast", "$1", vec![self], kind).expr } else { self.expr }
    }
}

/// `$1, $2` and so on.
pub fn places(count: usize) -> String {
    itertools::join((1..=count).map(|place| format!("${place}")), ", ")
}

fn written(value: &Datum, kind: &SqlType) -> Expr {
    let plain = match (value, kind) {
        (Datum::Null, SqlType::Unknown) => return Expr::value(Value::Null),
        (Datum::Bool(value), _) => return Expr::value(Value::Boolean(*value)),
        (Datum::Int(value), SqlType::Int4) if *value >= 0 => return syntax::number(value),
        (Datum::Text(text), _) => return syntax::string(text),
        (Datum::Null, _) => Expr::value(Value::Null),
        (Datum::Array(items), SqlType::Array(item)) => {
            Expr::Array(Array { elem: items.iter().map(|it| written(it, item)).collect(), named: true })
        }
        _ => syntax::string(casts::stored_text(value, kind)),
    };
    let data_type = match kind {
        SqlType::Int2 => DataType::SmallInt(None),
        SqlType::Int4 => DataType::Integer(None),
        SqlType::Int8 => DataType::BigInt(None),
        SqlType::Date => DataType::Date,
        SqlType::Timestamp(_) | SqlType::Timestamptz(_) => DataType::Timestamp(None, TimezoneInfo::None),
        _ => DataType::Custom(Ident::new(kind.stored_as()).into(), Vec::new()),
    };
    let cast = Expr::Cast { kind: CastKind::Cast, expr: Box::new(plain), data_type, format: None };
    match kind {
        SqlType::Numeric => Expr::Collate { expr: Box::new(cast), collation: Ident::new("nocase").into() },
        _ => cast,
    }
}
