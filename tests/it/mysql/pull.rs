use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use itertools::Itertools;
use tallycube::source::mysql::Password;

use super::server::{Database, PASSWORD};
use crate::ingest::site::Site;
use crate::support::{Sandbox, VISITS_SMALL};

const BY_DAY: &str = "SELECT create_time::DATE, count(*) FROM visit_consult_dwd GROUP BY 1";

fn july(name: &str) -> Database {
    let mut database = Database::create(name);
    database.add_month("2019_07");
    database
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn month_tables_give_what_their_files_give() {
    let mut nev = Database::create("whole");
    nev.add_visits_small();
    nev.run("CREATE TABLE web_chat_ems_2019_07_back SELECT * FROM web_chat_ems_2019_06");
    let (from_files, whole, by_days) = (Site::visits(), Site::visits(), &mut Site::visits());
    from_files.ingest(&[VISITS_SMALL]);
    let summary = whole.ingest(&[&nev.url()]).to_string();
    assert!(summary.contains("web_chat_ems_2019_07_back: it is named like a backup"), "{summary}");
    assert_eq!(whole.tables(), from_files.tables());
    for (first, last) in [("2019-07-02", "2019-07-03"), ("2019-06-30", "2019-07-01"), ("2019-06-01", "2019-06-30")] {
        by_days.on_days(first, last).ingest(&[&nev.url()]);
    }
    assert_eq!(by_days.tables(), from_files.tables());
    assert_eq!(whole.ingest(&[&nev.url()]).data_version, None);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn emoji_and_zero_dates_arrive_and_undeclared_columns_do_not() {
    let mut nev = july("text");
    nev.run("ALTER TABLE web_chat_ems_2019_07 ADD phone TEXT");
    nev.run(
        "INSERT INTO web_chat_ems_2019_07 (id, create_time, create_date_time, end_time, sid, phone) VALUES
         (1, '0000-00-00', '2019-07-01 00:30', '0000-00-00', '😀', '555-0100'), (2, '2019-07-02', '0000-00-00', NULL, '007', '')",
    );
    let mut site = Site::visits();
    let summary = site.on_days("2019-07-01", "2019-07-02").ingest(&[&nev.url()]);
    assert_eq!(site.chats(), ["1,2019-07-01 00:30,😀", "2,2019-07-02 00:00,007"]);
    assert_eq!(summary.sources[0].nulled, 0);
    let file = std::fs::read(site.db()).unwrap();
    assert!(["555-0100", "s3cret"].iter().all(|secret| memchr::memmem::find(&file, secret.as_bytes()).is_none()));
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_pull_without_dates_catches_up() {
    let mut nev = july("catch_up");
    nev.add_chats("2019-07-01", 1, 20);
    nev.add_chats("2019-07-18", 21, 40);
    nev.add_chats("2019-07-20", 41, 50);
    let site = Site::visits();
    site.ingest(&[&nev.url()]);

    nev.run("DELETE FROM web_chat_ems_2019_07 WHERE id <= 20 OR id = 41");
    nev.run("INSERT INTO web_chat_text_ems_2019_07 (id, from_url) VALUES (22, '/late')");
    nev.add_chats("2019-07-31", 51, 52);
    nev.add_month("2019_08");
    nev.add_chats("2019-08-01", 1, 3);
    let summary = site.ingest(&[&nev.url()]);
    assert_eq!((summary.sources[0].read, summary.cubes[0].rebuilt_days), (34, 4));
    let expected = ["2019-07-01|20", "2019-07-18|20", "2019-07-20|9", "2019-07-31|2", "2019-08-01|3"];
    assert_eq!(site.rows(BY_DAY), expected);
    assert_eq!(site.rows("SELECT id FROM visit_consult_dwd WHERE from_url = '/late'"), ["22"]);

    nev.run("DROP TABLE web_chat_ems_2019_07, web_chat_text_ems_2019_07");
    assert_eq!(site.ingest(&[&nev.url()]).sources[0].read, 3);
    assert_eq!(site.rows(BY_DAY), expected, "a missing table deletes nothing");
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_pulled_day_follows_deletes_and_moves_but_not_a_purge() {
    let mut nev = july("one_day");
    nev.add_chats("2019-07-01", 1, 20);
    nev.add_chats("2019-07-02", 21, 22);
    nev.run("INSERT INTO web_chat_text_ems_2019_07 (id, from_url) SELECT id, '/a' FROM web_chat_ems_2019_07");
    let mut site = Site::visits();
    site.on_days("2019-07-01", "2019-07-01").ingest(&[&nev.url()]);
    assert_eq!(site.rows(BY_DAY), ["2019-07-01|20"]);

    nev.run("DELETE FROM web_chat_ems_2019_07 WHERE id = 1");
    nev.run("DELETE FROM web_chat_text_ems_2019_07 WHERE id = 2");
    nev.run("UPDATE web_chat_ems_2019_07 SET create_time = '2019-07-09' WHERE id BETWEEN 16 AND 20");
    site.ingest(&[&nev.url()]);
    assert_eq!(site.rows(BY_DAY), ["2019-07-01|14", "2019-07-09|5"]);
    assert_eq!(site.rows("SELECT id FROM visit_consult_dwd WHERE from_url IS NULL"), ["2"]);

    nev.run("TRUNCATE web_chat_ems_2019_07");
    site.refuses(&[&nev.url()], &["14 of the 14 rows", "--allow-deletes"]);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_table_without_a_key_keeps_its_repeated_rows_once() {
    let mut shop = Database::create("keyless");
    shop.run("CREATE TABLE till (`at` DATETIME, customer DOUBLE, amount DECIMAL(9, 3))");
    shop.run("INSERT INTO till VALUES ('2019-07-01', 17850, 1.234), ('2019-07-20', 2, 1), ('2019-07-20', 2, 1)");
    let (site, url) = (Site::sales(), format!("{}/till", shop.url()));
    site.refuses(&[&shop.url()], &["name the table"]);
    site.ingest(&[&url]);
    shop.run("INSERT INTO till VALUES ('2019-07-20', 2, 1)");
    site.ingest(&[&url]);
    assert_eq!(site.rows("SELECT customer, sum(amount) FROM sales_dwd GROUP BY 1"), ["17850|1.234000", "2|3.000000"]);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn tls_and_passwords() {
    let mut nev = july("secure");
    nev.add_chats("2019-07-01", 1, 1);
    nev.run("ALTER USER secure@localhost REQUIRE SSL");
    let mut site = Site::visits();
    let url = format!("mysql://secure@127.0.0.1:{}/secure", nev.port);
    site.request.options.mysql_password = Some(Password("wr0ng".to_owned()));
    let messages = [
        site.refuses(&[&url], &["cannot connect", "MYSQL_PWD"]),
        site.refuses(&[&format!("{}?ssl-mode=disabled", nev.url())], &["cannot connect"]),
        site.refuses(&[&format!("{}?ssl-ca={}", nev.url(), nev.certificate("stranger"))], &["certificate"]),
        site.refuses(&[&format!("{}?password=wr0ng", nev.url())], &["ssl-mode"]),
        site.refuses(&[&url.replace("secure@", "secure:1/wr0ng@")], &["MYSQL_PWD"]),
        format!("{:?}", site.request.options),
    ];
    assert!(messages.iter().all(|message| !message.contains("wr0ng") && !message.contains("s3cret")), "{messages:?}");
    for variable in ["MYSQL_PWD", "TALLYCUBE_INGEST__MYSQL_PASSWORD"] {
        let output = site.command(&["ingest", "visits", &url]).env(variable, PASSWORD).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    site.request.options.mysql_password = Some(Password(PASSWORD.to_owned()));
    site.ingest(&[&url, &format!("{url}?ssl-ca={}", nev.certificate("ca"))]);
    assert_eq!(site.chats().len(), 1);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_connection_that_drops_halfway_changes_nothing() {
    let mut nev = july("dropped");
    nev.add_chats("2019-07-01", 1, 5000);
    let mut site = Site::visits();
    // Without the guard, rows that never arrived would be taken for deleted ones.
    site.request.options.allow_deletes = true;
    site.on_days("2019-07-01", "2019-07-01").ingest(&[&nev.url()]);
    for bytes in [40, 1500, 60_000, 120_000] {
        site.refuses(
            &[&format!("{}?ssl-mode=disabled", nev.url_on(cut_after(bytes, nev.port)))],
            &["mysql://127.0.0.1"],
        );
    }
    nev.add_chats("2019-07-01", 5001, 5001);
    assert_eq!(site.ingest(&[&nev.url()]).sources[0].stored, 5001);
    assert_eq!(site.beside_the_warehouse().iter().join(" "), "index.visits lock previous runs");
}

/// The port of a relay that passes on this many of the server's bytes, and then hangs up.
fn cut_after(bytes: u64, server_port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        let (client, server) = (listener.accept().unwrap().0, TcpStream::connect(("127.0.0.1", server_port)).unwrap());
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server));
            io::copy(&mut (&server).take(bytes), &mut &client).unwrap();
            client.shutdown(Shutdown::Both).unwrap();
        });
    });
    port
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_pull_covers_up_to_when_it_began() {
    let now = || chrono::Utc::now().with_timezone(&chrono_tz::Asia::Shanghai);
    let mut shop = Database::create("until");
    shop.run("CREATE TABLE order_info (id INT PRIMARY KEY, user_id INT, create_time DATETIME, total_amount INT)");
    for (id, hours_ago) in [(1, 400_000), (2, 50), (3, 30)] {
        let time = (now() - chrono::TimeDelta::hours(hours_ago)).format("%F %T");
        shop.run(&format!("INSERT INTO order_info VALUES ({id}, 1, '{time}', 1)"));
    }
    let (sandbox, before) = (Sandbox::new(), now().timestamp());
    sandbox.ok(&["ingest", "mall", &shop.url()]);
    let answer = sandbox.query(&["mall", "orders", "--last", "3h", "--grain", "hour"]);
    let coverage = &answer["meta"]["coverage"];
    let until = chrono::DateTime::parse_from_rfc3339(coverage["until"].as_str().unwrap()).unwrap();
    assert!((before..=now().timestamp()).contains(&until.timestamp()), "{until}");
    let hours = answer["data"].as_array().unwrap();
    assert_eq!(hours.iter().map(|row| &row["orders"]).collect_vec(), [0, 0, 0]);
    assert_eq!(hours[2]["period"], until.format("%FT%H").to_string());
    assert_eq!(coverage["gaps"].as_array().unwrap().len(), 1, "the decades after the stray row");
}
