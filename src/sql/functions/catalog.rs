//! The functions with which clients read the catalogue.

use super::signature::{Form, Line, means, sql};

/// For a macro in `catalog/functions.sql`.
const fn defined(declared: &'static str) -> Line {
    Line(declared, Form::Macro)
}

#[rustfmt::skip]
pub const LINES: &[Line] = &[
    defined("format_type(oid, int4) text"),
    defined("to_regtype(text) regtype"),
    defined("to_regclass(text) regclass"),
    defined("col_description(oid, int4) text"),
    defined("obj_description(oid, name?) text"),
    defined("shobj_description(oid, name) text"),
    defined("pg_table_is_visible|pg_type_is_visible|pg_function_is_visible|pg_collation_is_visible(oid) bool"),
    defined("pg_get_userbyid(oid) name"),
    defined("pg_encoding_to_char(int4) name"),
    defined("pg_is_in_recovery() bool"),
    defined("current_schemas(bool) name[]"),
    defined("has_table_privilege|has_schema_privilege|has_database_privilege(any, text) bool"),
    defined("has_schema_privilege|has_database_privilege(any, any, text) bool"),
    // Every user has the same rights, and to all columns.
    means("has_any_column_privilege(any, text) bool", "has_table_privilege($1, $2)"),
    means("has_table_privilege|has_any_column_privilege(any, any, text) bool", "has_table_privilege($2, $3)"),
    // Pools call it. No lock can be taken, and PostgreSQL's `void` shows as an empty text.
    means("pg_advisory_unlock_all() text", "''"),
    defined("pg_table_size|pg_total_relation_size|pg_database_size(any) int8"),
    defined("pg_size_pretty(int8) text"),
    defined("pg_get_expr(text, oid, bool?) text"),
    defined("pg_get_constraintdef|pg_get_viewdef(oid, bool?) text"),
    defined("pg_get_indexdef(oid, int4?, bool?) text"),
    defined("pg_get_function_arguments|pg_get_function_result(oid) text"),
    defined("pg_get_serial_sequence(text, text) text"),
    sql("setof _pg_expandarray(T[]) numbered", "list_transform($1, lambda item, place: struct_pack(x := item, n := place))"),
];
