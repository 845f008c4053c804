//! Which columns hold personal data. The values can clear a column that only its name suspects.

use super::profile::Profile;
use crate::source::heading::{DOCUMENTS, Kind};

const ALWAYS: &str = "password passwd pwd token secret ssn passport birthday birthdate birth dob surname firstname \
    lastname consignee 密码 身份证 生日 出生 姓名 收货人 收件人 联系人";
const NAMED_PEOPLE: &str = "customer user visitor member client buyer patient student player guest contact recipient \
    billing shipping first last full";
const CONTACTS: &str = "phone tel mobile telephone fax email mail 电话 手机 邮箱";
const ADDRESSES: &str = "address street 地址 住址";
const REGIONS: &str = "country state province region county city 国家 省 市";
/// The characters of 新疆维吾尔自治区.
const LONGEST_PROVINCE: usize = 8;

pub fn is_personal(column: &Profile) -> bool {
    let (heading, shape) = (&column.heading, &column.shape);
    if column.is_number() && matches!(heading.kind, Kind::Amount | Kind::Price | Kind::Quantity | Kind::Count) {
        return false;
    }
    if heading.has(ALWAYS) || heading.kind == Kind::Name && heading.has("name") && heading.has(NAMED_PEOPLE) {
        return true;
    }
    // An order's number may look like a phone's.
    if shape.is_contact() && (shape.has_non_digits || !heading.has(DOCUMENTS)) {
        return true;
    }
    // `Email Sent At`
    if column.times.mostly_holds() && !column.numbers.mostly_holds() {
        return false;
    }
    if heading.has(ADDRESSES) {
        let is_region = heading.has(REGIONS) || shape.longest <= LONGEST_PROVINCE || column.is_label(300);
        return shape.has_digits || !is_region;
    }
    // `Email Opens` and `Phone Brand` reach nobody.
    let is_figure = column.is_number() && (shape.has_fractions || shape.is_within(99_999));
    let is_choice = !shape.has_digits && column.has_repeats && column.distinct() <= 20;
    heading.has(CONTACTS) && !is_figure && !is_choice
}
