//! The columns that say what an amount is: its currency, and whether it came in or went out.

use std::cmp::Reverse;

use heck::ToSnakeCase;
use itertools::Itertools;

use super::draft::Field;
use super::roles::Role;
use crate::source::heading::Kind;
use crate::warehouse::sql::{identifier, literal};

const CURRENCY_NAMES: &str = "currency ccy curr 币种 币别 货币";
/// A column of these is a currency, whatever its name.
const CURRENCY_CODES: &str = "AED AUD BRL CAD CHF CNH CNY CZK DKK EUR GBP HKD HUF IDR INR JPY KRW MOP MXN MYR NOK NZD \
    PHP PLN RMB RUB SAR SEK SGD THB TRY TWD USD VND ZAR";
/// An amount with one of these in its name has one currency in every row.
const ONE_CURRENCY: &str = "usd eur gbp cny rmb jpy hkd base home converted 本位币 本币 人民币 美元 折合";
const MOST_CURRENCIES: usize = 12;

const INCOMING: &str = "收入 收 入账 进账 转入 存入 收款 贷 贷方 INCOME INFLOW DEPOSIT CREDIT CR";
const OUTGOING: &str = "支出 支 出账 转出 支取 付款 借 借方 EXPENSE EXPENSES OUTFLOW WITHDRAWAL DEBIT DR";
const NEITHER: &str = "不计收支 中性交易 其他 转账 / - TRANSFER OTHER";
/// Credit and debit are kinds of card too.
const MEANS_OF_PAYMENT: &str = "card payment method tender funding 方式";
/// An amount with one of these in its name is of one direction only.
const ONE_DIRECTION: &str = "income expense expenses debit credit 收入 支出 借方 贷方";

/// The rows that a measure takes.
#[derive(Clone, Default)]
pub struct Part {
    /// Tells its measure from those of the other parts.
    pub label: Option<String>,
    /// In SQL.
    pub condition: Option<String>,
}

/// A column such as `收/支`, which gives amounts their sign.
pub struct Direction {
    /// Each is a condition in SQL.
    pub incoming: String,
    pub outgoing: String,
    pub formula: String,
}

/// One part for each currency that the amount has, the most frequent first, and one for rows that name none.
pub fn currencies(amount: &Field, fields: &[Field]) -> Vec<Part> {
    let Some(currency) = mixed_currency(amount, fields) else { return vec![Part::default()] };
    let labels = currency.column.labels().sorted_by_key(|(_, rows)| Reverse(*rows));
    let part =
        |(label, _): (&str, u64)| Part { label: Some(label.to_owned()), condition: Some(is_among(currency, &[label])) };
    let mut parts = labels.take(MOST_CURRENCIES).map(part).collect_vec();
    if currency.column.labels().map(|(_, rows)| rows).sum::<u64>() < amount.column.present {
        let condition = Some(format!("{} IS NULL", identifier(&currency.name)));
        parts.push(Part { label: Some("unknown".to_owned()), condition });
    }
    parts
}

/// The column that gives the amount several currencies. `Converted Amount` goes with `Converted Currency`.
pub fn mixed_currency<'a>(amount: &Field, fields: &'a [Field<'a>]) -> Option<&'a Field<'a>> {
    let words = |field: &Field| field.column.name.to_snake_case().split('_').map(str::to_owned).collect_vec();
    let (name, own_words) = (&amount.column.name, words(amount));
    let has = |word: &str| own_words.iter().any(|own| own == word) || !word.is_ascii() && name.contains(word);
    let has_codes = |it: &Field| {
        let mut labels = it.column.labels().peekable();
        labels.peek().is_some() && labels.all(|(label, _)| CURRENCY_CODES.split(' ').contains(&label))
    };
    let is_currency =
        |it: &&Field| it.role == Role::Dimension && (it.column.heading.has(CURRENCY_NAMES) || has_codes(it));
    let closeness = |it: &&Field| {
        let shared = words(it).iter().filter(|word| has(word)).count();
        (Reverse(shared), it.column.name.chars().count())
    };
    let currency = fields.iter().filter(is_currency).min_by_key(closeness)?;
    let may_be_money = amount.column.is_money() || amount.column.heading.kind == Kind::Unknown;
    let is_of_one = !may_be_money || ONE_CURRENCY.split(' ').any(has);
    (!is_of_one && currency.column.labels().count() > 1).then_some(currency)
}

/// `None` too where the amount has its own signs.
pub fn direction(amount: &Field, fields: &[Field]) -> Option<Direction> {
    if amount.column.heading.has(ONE_DIRECTION) {
        return None;
    }
    let is_in = |words: &str, label: &str| words.split(' ').contains(&label);
    for field in fields.iter().filter(|it| it.role == Role::Dimension && !it.column.heading.has(MEANS_OF_PAYMENT)) {
        let labels = || field.column.labels().filter(|(label, _)| !is_in(NEITHER, label));
        let among = |words| labels().map(|(label, _)| label).filter(|label| is_in(words, label)).collect_vec();
        let (incoming, outgoing) = (among(INCOMING), among(OUTGOING));
        if incoming.is_empty() || outgoing.is_empty() || incoming.len() + outgoing.len() < labels().count() {
            continue;
        }
        // A few amounts below zero are corrections.
        let rows_of = |side: &[&str]| labels().filter(|(it, _)| side.contains(it)).map(|(_, rows)| rows).sum::<u64>();
        let is_signed = 2 * amount.column.shape.negatives > rows_of(&incoming).min(rows_of(&outgoing));
        return (!is_signed).then(|| Direction {
            incoming: is_among(field, &incoming),
            outgoing: is_among(field, &outgoing),
            formula: format!("{} less {}, by {}", incoming.join(" and "), outgoing.join(" and "), field.column.name),
        });
    }
    None
}

fn is_among(field: &Field, labels: &[&str]) -> String {
    format!("upper({}) IN ({})", identifier(&field.name), labels.iter().map(|label| literal(label)).format(", "))
}

impl Part {
    /// Those of its rows that meet `condition` too.
    pub fn and(&self, condition: &str) -> Part {
        let condition = self.condition.as_deref().into_iter().chain([condition]).join(" AND ");
        Part { label: self.label.clone(), condition: Some(condition) }
    }
}
