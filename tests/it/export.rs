//! Exports to files. Those to MySQL are in `mysql::export`.

use std::fs;

use bytesize::ByteSize;
use duckdb::Connection;
use tallycube::export::{self, Options, Request, Summary};

use crate::ingest::site::{JULY, Site, chats, rows};
use crate::support::{Sandbox, VISITS_SMALL, assert_contains};

pub fn export(site: &Site, table: &str, destination: &str, force: bool) -> Result<Summary, String> {
    let request = Request {
        warehouse: site.db(),
        table: table.to_owned(),
        destination: site.locate(destination),
        memory_limit: ByteSize::gib(1),
        options: Options { force, ..Options::default() },
    };
    export::run(&request).map_err(|error| format!("{error:#}"))
}

#[test]
fn files_hold_the_rows_of_the_table() {
    let site = Site::visits();
    site.ingest(&[VISITS_SMALL]);
    let reader = Connection::open_in_memory().unwrap();
    for table in ["visit_dws", "visit_consult_dwd"] {
        let expected = site.rows(&format!("FROM {table}"));
        for (name, read) in [("it's.csv", "read_csv('{}', all_varchar = true)"), ("it's.parquet", "read_parquet('{}')")]
        {
            assert_eq!(export(&site, table, name, false).unwrap().rows, expected.len() as u64);
            let path = site.locate(name).replace('\'', "''");
            assert_eq!(rows(&reader, &format!("FROM {}", read.replace("{}", &path))), expected);
        }
    }
    assert_eq!(fs::read_dir(site.path("")).unwrap().count(), 6, "the two files, and the warehouse with its three");
    assert_eq!(
        site.ok(&["export", "visit_consult_dwd", "chats.csv"]),
        "Exported 11 rows of visit_consult_dwd to chats.csv\n"
    );
}

#[test]
fn tables_larger_than_the_memory_limit_come_out_whole() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["generate", "visits", "files", "--rows", "100000"]);
    sandbox.ok(&["ingest", "visits", "files"]);
    for (table, file) in
        [("visit_consult_dwd", "out.parquet"), ("visit_consult_dwd", "out.csv"), ("visit_dws", "out.csv")]
    {
        let printed = sandbox.ok(&["export", table, file, "--memory-limit", "48MiB"]);
        let path = sandbox.path(file).display().to_string();
        let read = if file.ends_with("csv") {
            format!("read_csv('{path}', all_varchar = true, quote = '\"')")
        } else {
            format!("'{path}'")
        };
        let digest = |rows: &str| {
            sandbox.sql(&format!("SELECT count(*), sum(hash(row)) FROM (SELECT COLUMNS(*)::TEXT FROM {rows}) AS row"))
        };
        assert_eq!(digest(&read), digest(table), "{table} in {file}");
        assert_contains(&printed.replace(',', ""), &[&format!("Exported {} rows", digest(table)[0][0])]);
    }
    let parquet = sandbox.path("out.parquet").display().to_string();
    let types = |rows: &str| sandbox.sql(&format!("SELECT column_name, column_type FROM (DESCRIBE FROM {rows})"));
    assert_eq!(types(&format!("'{parquet}'")), types("visit_consult_dwd"));
    let groups = sandbox.sql(&format!("SELECT num_row_groups > 3 FROM parquet_file_metadata('{parquet}')"));
    assert_eq!(groups, [["true"]], "each slice of days is a row group");
}

#[test]
fn csv_opens_in_a_spreadsheet_as_text() {
    let mut site = Site::visits();
    site.write(JULY, chats(["1,2019-07-01 09:00,=1+1", "2,soon,a"]));
    site.request.options.max_bad_percent = 50.0;
    site.ingest(&[JULY]);
    let csv = |table| export(&site, table, "out.csv", false).map(|_| fs::read_to_string(site.path("out.csv")).unwrap());
    let detail = csv("visit_consult_dwd").unwrap();
    assert!(detail.starts_with("\u{feff}month,id,") && detail.contains(",'=1+1,"), "{detail}");
    assert!(csv("rejects").unwrap().contains(",3,\"2019_07, 2\",rejected,create_time `soon`"));
}

#[test]
fn a_bad_table_or_destination_names_the_choices() {
    let site = Site::visits();
    site.ingest(&[VISITS_SMALL]);
    let cases = [
        ("visits", "out.csv", "visit_dws, consult_dws, visit_consult_dwd"),
        ("visit_dws", "out.xlsx", ".csv or .parquet"),
        ("visit_dws", "nowhere/out.csv", "a folder that exists"),
        ("visit_dws", "postgres://me:hunter2@localhost/bi", "mysql://"),
    ];
    for (table, destination, remedy) in cases {
        let message = export(&site, table, destination, false).unwrap_err();
        assert!(message.contains(remedy) && !message.contains("hunter2"), "{message}");
    }
}
