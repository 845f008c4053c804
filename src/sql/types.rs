//! PostgreSQL's types, and how DuckDB holds each.

use std::fmt;

use chrono_tz::Tz;
use pgwire::api::Type as WireType;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SqlType {
    /// A string, NULL or a parameter, until its place gives it a type.
    Unknown,
    Bool,
    Int2,
    Int4,
    Int8,
    /// A `numeric` that has these decimal places in every row, so that DuckDB's own DECIMAL can hold it.
    Decimal(u32),
    /// Any other `numeric`. DuckDB holds the text of `Numeric::key`.
    Numeric,
    Float4,
    Float8,
    Text,
    Varchar,
    Name,
    /// `"char"`.
    Char,
    /// `char(n)`, held without its padding.
    Padded(u32),
    Date,
    Time,
    /// A time of the warehouse knows its subject's zone.
    Timestamp(Option<Tz>),
    /// Held as the TIMESTAMP in UTC.
    Timestamptz(Origin),
    Interval,
    Oid,
    Regclass,
    Regtype,
    Json,
    Array(Box<SqlType>),
    /// A row of `_pg_expandarray`: an item `x` and its place `n`.
    Numbered(Box<SqlType>),
    /// `(a, b)`, which can only be compared and counted.
    Row,
}

/// What a `timestamptz` was made from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// Such as `now()`, or a time with an offset.
    Instant,
    /// A date or a time without a zone, read in the session's.
    WallClock,
}

/// PostgreSQL's groups of types that can stand for each other.
#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    Number,
    String,
    Moment,
    Span,
    Array,
    Other,
}

use SqlType::*;

pub const TIMESTAMP: SqlType = Timestamp(None);
pub const INSTANT: SqlType = Timestamptz(Origin::Instant);
pub const WALL_CLOCK: SqlType = Timestamptz(Origin::WallClock);

/// Each type, as clients are told of it and its arrays, with its names. The first name is that of messages.
static KNOWN: [(SqlType, WireType, WireType, &str); 21] = [
    (Bool, WireType::BOOL, WireType::BOOL_ARRAY, "boolean,bool"),
    (Int2, WireType::INT2, WireType::INT2_ARRAY, "smallint,int2"),
    (Int4, WireType::INT4, WireType::INT4_ARRAY, "integer,int,int4"),
    (Int8, WireType::INT8, WireType::INT8_ARRAY, "bigint,int8"),
    (Numeric, WireType::NUMERIC, WireType::NUMERIC_ARRAY, "numeric,decimal,dec"),
    (Float4, WireType::FLOAT4, WireType::FLOAT4_ARRAY, "real,float4"),
    (Float8, WireType::FLOAT8, WireType::FLOAT8_ARRAY, "double precision,float8,float,double"),
    (Text, WireType::TEXT, WireType::TEXT_ARRAY, "text,regproc,regnamespace"),
    (Varchar, WireType::VARCHAR, WireType::VARCHAR_ARRAY, "character varying,varchar,char varying"),
    (Name, WireType::NAME, WireType::NAME_ARRAY, "name"),
    (Char, WireType::CHAR, WireType::CHAR_ARRAY, "\"char\""),
    (Padded(1), WireType::BPCHAR, WireType::BPCHAR_ARRAY, "character,char"),
    (Date, WireType::DATE, WireType::DATE_ARRAY, "date"),
    (Time, WireType::TIME, WireType::TIME_ARRAY, "time without time zone,time"),
    (TIMESTAMP, WireType::TIMESTAMP, WireType::TIMESTAMP_ARRAY, "timestamp without time zone,timestamp"),
    (INSTANT, WireType::TIMESTAMPTZ, WireType::TIMESTAMPTZ_ARRAY, "timestamp with time zone,timestamptz"),
    (Interval, WireType::INTERVAL, WireType::INTERVAL_ARRAY, "interval"),
    (Oid, WireType::OID, WireType::OID_ARRAY, "oid"),
    (Regclass, WireType::REGCLASS, WireType::REGCLASS_ARRAY, "regclass"),
    (Regtype, WireType::REGTYPE, WireType::REGTYPE_ARRAY, "regtype"),
    (Json, WireType::JSON, WireType::JSON_ARRAY, "json"),
];

impl SqlType {
    pub fn named(name: &str) -> Option<SqlType> {
        match (name, name.strip_suffix("[]")) {
            (_, Some(item)) => SqlType::named(item).filter(|item| item.item().is_none()).map(SqlType::array),
            ("int2vector", _) => Some(Int2.array()),
            ("oidvector", _) => Some(Oid.array()),
            _ => KNOWN.iter().find(|known| known.3.split(',').any(|it| it == name)).map(|known| known.0.clone()),
        }
    }

    pub fn of_wire(sent: &WireType) -> Option<SqlType> {
        KNOWN.iter().find_map(|(kind, one, many, _)| match sent {
            _ if sent == one => Some(kind.clone()),
            _ => (sent == many).then(|| kind.clone().array()),
        })
    }

    /// The type of a column that DuckDB stores as `name`. `None` where it needs a cast first.
    pub fn of_stored(name: &str) -> Option<SqlType> {
        if let Some(item) = name.strip_suffix("[]") {
            return SqlType::of_stored(item).filter(|item| item.item().is_none()).map(SqlType::array);
        }
        if let Some(digits) = name.strip_prefix("DECIMAL(") {
            return digits.trim_end_matches(')').split_once(',')?.1.trim().parse().ok().map(Decimal);
        }
        let plain = [Bool, Int2, Int4, Int8, Float4, Float8, Text, Date, Time, TIMESTAMP, Interval, Oid];
        plain.into_iter().find(|kind| kind.stored_as() == name)
    }

    /// DuckDB's name for the type that holds it.
    pub fn stored_as(&self) -> String {
        match self {
            Bool => "BOOLEAN",
            Int2 => "SMALLINT",
            Int4 => "INTEGER",
            Int8 => "BIGINT",
            Oid | Regclass | Regtype => "UINTEGER",
            Decimal(scale) => return format!("DECIMAL(38, {scale})"),
            Float4 => "FLOAT",
            Float8 => "DOUBLE",
            Date => "DATE",
            Time => "TIME",
            Timestamp(_) | Timestamptz(_) => "TIMESTAMP",
            Interval => "INTERVAL",
            Array(item) => return format!("{}[]", item.stored_as()),
            _ => "VARCHAR",
        }
        .to_owned()
    }

    pub fn sent_as(&self) -> WireType {
        let item = self.item().unwrap_or(self);
        match KNOWN.iter().find(|known| known.0.is_like(item)) {
            Some((_, _, many, _)) if self.item().is_some() => many.clone(),
            Some((_, one, ..)) => one.clone(),
            None => WireType::TEXT,
        }
    }

    /// Whether the two are one type to PostgreSQL.
    pub fn is_like(&self, other: &SqlType) -> bool {
        match (self, other) {
            (Decimal(_) | Numeric, Decimal(_) | Numeric) => true,
            (Array(own), Array(other)) => own.is_like(other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn array(self) -> SqlType {
        Array(Box::new(self))
    }

    pub fn item(&self) -> Option<&SqlType> {
        if let Array(item) = self { Some(item) } else { None }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Int2 | Int4 | Int8)
    }

    pub fn is_id(&self) -> bool {
        matches!(self, Oid | Regclass | Regtype)
    }

    /// The decimal places of an exact number, where every row has the same.
    pub fn scale(&self) -> Option<u32> {
        if let Decimal(scale) = self { Some(*scale) } else { self.is_integer().then_some(0) }
    }

    pub fn category(&self) -> Category {
        match self {
            Int2 | Int4 | Int8 | Decimal(_) | Numeric | Float4 | Float8 | Oid | Regclass | Regtype => Category::Number,
            Text | Varchar | Name | Char | Padded(_) => Category::String,
            Date | Time | Timestamp(_) | Timestamptz(_) => Category::Moment,
            Interval => Category::Span,
            Array(_) => Category::Array,
            _ => Category::Other,
        }
    }

    /// Whether PostgreSQL chooses it among those of its category.
    pub fn is_preferred(&self) -> bool {
        matches!(self, Bool | Float8 | Text | Timestamptz(_) | Interval | Oid)
    }

    /// Whether PostgreSQL casts it to `target` without being asked.
    pub fn converts_to(&self, target: &SqlType) -> bool {
        match (self, target) {
            _ if self.is_like(target) => true,
            (Unknown, _) | (Int2, Int4) | (Int2 | Int4, Int8) | (Float4, Float8) | (Time, Interval) => true,
            (Int2 | Int4 | Int8 | Decimal(_) | Numeric, Decimal(_) | Numeric | Float4 | Float8) => true,
            (Int2 | Int4 | Int8 | Oid | Regclass | Regtype, Oid | Regclass | Regtype) => true,
            (Text | Varchar | Name | Char | Padded(_), Text) => true,
            (Text | Varchar | Padded(_), Varchar | Name) | (Text | Varchar, Regclass) => true,
            (Date | Timestamp(_), Timestamp(_) | Timestamptz(_)) => true,
            (Array(own), Array(other)) => own.converts_to(other),
            _ => false,
        }
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self, KNOWN.iter().find(|known| known.0.is_like(self))) {
            (Array(item), _) => write!(out, "{item}[]"),
            (_, Some(known)) => out.write_str(known.3.split(',').next().unwrap_or_default()),
            (Unknown, _) => out.write_str("unknown"),
            _ => out.write_str("record"),
        }
    }
}
