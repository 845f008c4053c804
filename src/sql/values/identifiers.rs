//! How names are written in SQL.

use std::sync::LazyLock;

use regex::Regex;

use super::datum::bad;
use crate::sql::error::Result;

/// The keywords of PostgreSQL 15, after the code and the description of how far they are reserved.
pub const KEYWORDS: [(&str, &str, &str); 4] = [
    (
        "C",
        "unreserved (cannot be function or type name)",
        "between bigint bit boolean char character coalesce dec decimal exists extract float greatest grouping inout \
         int integer interval least national nchar none normalize nullif numeric out overlay position precision real \
         row setof smallint substring time timestamp treat trim values varchar xmlattributes xmlconcat xmlelement \
         xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable",
    ),
    (
        "R",
        "reserved",
        "all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create \
         current_catalog current_date current_role current_time current_timestamp current_user default deferrable \
         desc distinct do else end except false fetch for foreign from grant group having in initially intersect into \
         lateral leading limit localtime localtimestamp not null offset on only or order placing primary references \
         returning select session_user some symmetric table then to trailing true union unique user using variadic \
         when where window with",
    ),
    (
        "T",
        "reserved (can be function or type name)",
        "authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull join left \
         like natural notnull outer overlaps right similar tablesample verbose",
    ),
    (
        "U",
        "unreserved",
        "abort absolute access action add admin after aggregate also alter always asensitive assertion assignment at \
         atomic attach attribute backward before begin breadth by cache call called cascade cascaded catalog chain \
         characteristics checkpoint class close cluster columns comment comments commit committed compression \
         configuration conflict connection constraints content continue conversion copy cost csv cube current cursor \
         cycle data database day deallocate declare defaults deferred definer delete delimiter delimiters depends \
         depth detach dictionary disable discard document domain double drop each enable encoding encrypted enum \
         escape event exclude excluding exclusive execute explain expression extension external family filter \
         finalize first following force forward function functions generated global granted groups handler header \
         hold hour identity if immediate immutable implicit import include including increment index indexes inherit \
         inherits inline input insensitive insert instead invoker isolation key label language large last leakproof \
         level listen load local location lock locked logged mapping match matched materialized maxvalue merge method \
         minute minvalue mode month move name names new next nfc nfd nfkc nfkd no normalized nothing notify nowait \
         nulls object of off oids old operator option options ordinality others over overriding owned owner parallel \
         parameter parser partial partition passing password plans policy preceding prepare prepared preserve prior \
         privileges procedural procedure procedures program publication quote range read reassign recheck recursive \
         ref referencing refresh reindex relative release rename repeatable replace replica reset restart restrict \
         return returns revoke role rollback rollup routine routines rows rule savepoint schema schemas scroll search \
         second security sequence sequences serializable server session set sets share show simple skip snapshot sql \
         stable standalone start statement statistics stdin stdout storage stored strict strip subscription support \
         sysid system tables tablespace temp template temporary text ties transaction transform trigger truncate \
         trusted type types uescape unbounded uncommitted unencrypted unknown unlisten unlogged until update vacuum \
         valid validate validator value varying version view views volatile whitespace within without work wrapper \
         write xml year yes zone",
    ),
];

pub fn quote_ident(name: &str) -> String {
    let mut reserved = KEYWORDS.iter().filter(|(code, ..)| *code != "U").flat_map(|(.., words)| words.split(' '));
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
        && !reserved.any(|word| word == name);
    if is_plain { name.to_owned() } else { crate::warehouse::sql::identifier(name) }
}

/// The parts of a name such as `public."Visits"`.
pub fn parse_ident(text: &str) -> Result<Vec<String>> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let (space, letter) = (r"[ \t\n\r\f]*", r"A-Za-z_\x{80}-\x{10FFFF}");
        let name = format!(r#""(?<quoted>(?:[^"]|"")+)"|(?<bare>[{letter}][{letter}0-9$]*)"#);
        Regex::new(&format!(r"^{space}(?:{name}){space}(?<end>\.|$)")).expect("the pattern is valid")
    });
    let (mut parts, mut rest) = (Vec::new(), text);
    while let Some(found) = PART.captures(rest) {
        parts.push(match found.name("quoted") {
            Some(quoted) => quoted.as_str().replace("\"\"", "\""),
            None => found["bare"].to_ascii_lowercase(),
        });
        if found["end"].is_empty() {
            return Ok(parts);
        }
        rest = &rest[found[0].len()..];
    }
    Err(bad(format!("`{text}` is not a name. Put a part with other characters in double quotes")))
}
