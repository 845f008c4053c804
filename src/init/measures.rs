//! The proposed measures, led by the one that a person would ask for first.

use std::cmp::Reverse;

use itertools::Itertools;
use toml::Value;

use super::draft::Field;
use super::parts::{self, Direction, Part};
use super::roles::{Role, UNIQUE_ID};
use super::spelling::{Names, title};
use crate::source::heading::Kind;
use crate::warehouse::sql::identifier;

const SIDE_AMOUNTS: &str = "tax taxes vat shipping freight postage delivery fee fees tip commission discount discounts \
    coupon refund refunds refunded returned returns cancelled expected weighted forecast target budget due outstanding \
    ly py last_year prior previous 去年 上年 同期 上期 \
    税额 税金 税费 运费 邮费 手续费 服务费 配送费 佣金 优惠 折扣 退款 退货 预计 目标 预算";
const COSTS: &str = "cost costs cogs spend spent expense expenses purchase 成本 进价 进货 采购 支出 花费 消耗";
const PROFITS: &str = "profit margin 利润 毛利";
const REVENUES: &str = "revenue sales deal_value turnover gmv 销售额 销售金额 营业额 收入 成交 实付 实收 支付金额";
const TOTALS: &str = "total 合计 总";
const AMOUNTS: &str = "amount amt value subtotal income paid 金额 小计";
const LIST_PRICES: &str = "list msrp original regular 原价 标价 吊牌价";
const MONEY_FORMAT: &str = ", format = \"money\"";

pub struct Measure {
    pub name: String,
    /// Its keys in TOML.
    pub declaration: String,
    /// Whether it is worth a chart, rather than a part of another.
    pub is_shown: bool,
    /// What it is made of, where its name doesn't say.
    pub formula: Option<String>,
    rank: Rank,
    weight: Weight,
}

/// Orders the measures of one rank, the heaviest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    /// Whether it takes only the rows of one currency.
    is_part: Reverse<bool>,
    is_net: bool,
    is_gross: Reverse<bool>,
    size: i128,
}

/// What a measure is called.
struct Naming {
    name: String,
    en: String,
    zh: String,
}

/// The most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Revenue,
    Total,
    Amount,
    QuantityByPrice,
    OtherMoney,
    Cost,
    Profit,
    Quantity,
    /// The count of rows that each have an id, as tickets and leads do.
    Records,
    Entity,
    Id,
    OtherSum,
    Rows,
    /// A tax, a fee or a refund.
    SideAmount,
    Average,
}

struct Proposal {
    measures: Vec<Measure>,
    names: Names,
}

/// The most telling first.
pub fn propose(fields: &[Field]) -> Vec<Measure> {
    let mut names = Names::new();
    for dimension in fields.iter().filter(|field| field.role == Role::Dimension) {
        names.claim(&dimension.name);
    }
    let mut proposal = Proposal { measures: Vec::new(), names };
    for field in fields {
        match field.role {
            Role::Entity => proposal.add_distinct(field, Rank::Entity),
            Role::Id => proposal.add_distinct(field, Rank::Id),
            Role::Sum => parts::currencies(field, fields).iter().for_each(|part| proposal.add_sum(field, fields, part)),
            Role::Average => parts::currencies(field, fields).iter().for_each(|part| proposal.add_average(field, part)),
            _ => {}
        }
    }
    if proposal.measures.iter().all(|measure| measure.rank > Rank::Amount) {
        proposal.add_quantity_by_price(fields);
    }
    // A row number is no id: a sheet of daily figures may have one too.
    let is_id = |field: &Field| field.role == UNIQUE_ID && !field.column.heading.has("row index 序号 行号");
    let has_main_sum = proposal.measures.iter().any(|measure| measure.rank < Rank::Records);
    let rank = if fields.iter().any(is_id) && !has_main_sum { Rank::Records } else { Rank::Rows };
    proposal.push("rows".to_owned(), title("Rows", "行数") + ", count = true", rank);

    let mut measures = proposal.measures;
    measures.sort_by_key(|measure| (measure.rank, Reverse(measure.weight)));
    // Next to the main figure, how many people or orders made it says more than a second sum does.
    measures[1..].sort_by_key(|measure| !matches!(measure.rank, Rank::Entity | Rank::Id));
    measures
}

fn rank_of_sum(field: &Field) -> Rank {
    let (column, heading) = (field.column, &field.column.heading);
    match column.is_money() || heading.kind == Kind::Unknown && column.shape.has_fractions {
        _ if heading.has(SIDE_AMOUNTS) => Rank::SideAmount,
        false if heading.kind == Kind::Quantity => Rank::Quantity,
        false => Rank::OtherSum,
        true if heading.has(PROFITS) => Rank::Profit,
        true if heading.has(COSTS) => Rank::Cost,
        // An account's annual revenue is its own, and not what was sold to it.
        true if heading.has("annual") => Rank::OtherMoney,
        true if heading.has(REVENUES) => Rank::Revenue,
        true if heading.has(TOTALS) => Rank::Total,
        true if heading.has(AMOUNTS) => Rank::Amount,
        true => Rank::OtherMoney,
    }
}

impl Proposal {
    fn push(&mut self, name: String, declaration: String, rank: Rank) -> &mut Measure {
        let index = self.measures.len();
        self.measures.push(Measure {
            name,
            declaration,
            is_shown: true,
            formula: None,
            rank,
            weight: Weight::default(),
        });
        &mut self.measures[index]
    }

    fn add(&mut self, naming: Naming, keys: String, part: &Part, rank: Rank) -> &mut Measure {
        let Naming { name, en, zh } = match &part.label {
            Some(label) => naming.with(&format!("_{label}"), &format!(" ({label})"), &format!("（{label}）")),
            None => naming,
        };
        let name = self.names.claim(&name);
        let condition = part.condition.iter().map(|it| format!(", where = {}", Value::from(it.as_str()))).join("");
        let measure = self.push(name, format!("{}, {keys}{condition}", title(&en, &zh)), rank);
        measure.weight.is_part = Reverse(part.label.is_some());
        measure
    }

    fn add_distinct(&mut self, field: &Field, rank: Rank) {
        let naming = Naming::of(field).after("", "Distinct ", "").with("_count", "", " 去重数");
        self.add(naming, format!("distinct = \"{}\"", field.name), &Part::default(), rank);
    }

    fn add_total(&mut self, field: &Field, part: &Part, rank: Rank) -> &mut Measure {
        let naming = match field.column.heading.has("total sum 合计 总") {
            true => Naming::of(field),
            false => Naming::of(field).after("total_", "Total ", "").with("", "", " 合计"),
        };
        self.add(naming, sum_keys(&identifier(&field.name), field.column.is_money()), part, rank)
    }

    fn add_sum(&mut self, field: &Field, fields: &[Field], part: &Part) {
        let (column, rank, first) = (field.column, rank_of_sum(field), self.measures.len());
        match parts::direction(field, fields).filter(|_| rank <= Rank::OtherMoney) {
            Some(direction) => self.add_flows(field, direction, part, rank),
            None => drop(self.add_total(field, part, rank)),
        }
        for Measure { weight, .. } in &mut self.measures[first..] {
            weight.is_net = column.heading.has("net 实 净");
            weight.is_gross = Reverse(column.heading.has("gross annual"));
            // Counts of different things don't compare by size, so they keep the table's order.
            weight.size = if rank < Rank::Quantity { column.shape.size } else { 0 };
        }
    }

    /// What came in and what went out, in place of their sum.
    fn add_flows(&mut self, field: &Field, direction: Direction, part: &Part, rank: Rank) {
        let (Direction { incoming, outgoing, formula }, amount) = (direction, identifier(&field.name));
        let net = format!("CASE WHEN {incoming} THEN {amount} WHEN {outgoing} THEN -{amount} END");
        let naming = Naming::of(field).after("net_", "Net ", "").with("", "", " 净额");
        self.add(naming, sum_keys(&net, true), part, rank).formula = Some(formula);
        let naming = Naming::of(field).after("incoming_", "Incoming ", "").with("", "", " 收入");
        self.add(naming, sum_keys(&amount, true), &part.and(&incoming), rank);
        let naming = Naming::of(field).after("outgoing_", "Outgoing ", "").with("", "", " 支出");
        self.add(naming, sum_keys(&amount, true), &part.and(&outgoing), rank);
    }

    fn add_average(&mut self, field: &Field, part: &Part) {
        let column = field.column;
        let total = self.add_total(field, part, Rank::Average);
        total.is_shown = false;
        let total = total.name.clone();

        let naming = Naming::of(field).after("rows_with_", "Rows with ", "有 ").with("", "", " 的行数");
        let with_value = part.and(&format!("{} IS NOT NULL", identifier(&field.name)));
        let rows = self.add(naming, "count = true".to_owned(), &with_value, Rank::Average);
        rows.is_shown = false;
        let rows = rows.name.clone();

        let naming = match column.heading.is_average() {
            true => Naming::of(field),
            false => Naming::of(field).after("average_", "Average ", "平均 "),
        };
        let format = match column.is_money() {
            _ if column.shape.has_percent_sign => ", format = \"percent\"",
            true => MONEY_FORMAT,
            false => "",
        };
        let part = Part { label: part.label.clone(), condition: None };
        self.add(naming, format!("divide = [\"{total}\", \"{rows}\"]{format}"), &part, Rank::Average);
    }

    /// By the price that was asked of the customer, where there are several.
    fn add_quantity_by_price(&mut self, fields: &[Field]) {
        let quantity = fields.iter().find(|field| field.role == Role::Sum && rank_of_sum(field) == Rank::Quantity);
        let prices = fields.iter().filter(|it| it.role == Role::Average && it.column.heading.kind == Kind::Price);
        let prices = prices.filter(|it| !it.column.heading.has(SIDE_AMOUNTS));
        let price = prices.min_by_key(|it| (it.column.heading.has(COSTS), it.column.heading.has(LIST_PRICES)));
        let (Some(quantity), Some(price)) = (quantity, price) else { return };
        let (name, en, zh, rank) = match price.column.heading.has(COSTS) {
            true => ("cost", "Cost", "成本", Rank::Cost),
            false => ("revenue", "Revenue", "销售额", Rank::QuantityByPrice),
        };
        let product = format!("{}::DECIMAL(30, 6) * {}", identifier(&quantity.name), identifier(&price.name));
        let formula = [quantity, price].iter().map(|field| &field.column.name).join(" × ");
        for part in parts::currencies(price, fields) {
            let naming = Naming { name: name.to_owned(), en: en.to_owned(), zh: zh.to_owned() };
            self.add(naming, sum_keys(&product, true), &part, rank).formula = Some(formula.clone());
        }
    }
}

fn sum_keys(sql: &str, is_money: bool) -> String {
    format!("sum = {}{}", Value::from(sql), if is_money { MONEY_FORMAT } else { "" })
}

impl Naming {
    fn of(field: &Field) -> Naming {
        Naming { name: field.name.clone(), en: field.column.name.clone(), zh: field.column.name.clone() }
    }

    fn after(self, name: &str, en: &str, zh: &str) -> Naming {
        Naming { name: format!("{name}{}", self.name), en: format!("{en}{}", self.en), zh: format!("{zh}{}", self.zh) }
    }

    fn with(self, name: &str, en: &str, zh: &str) -> Naming {
        Naming { name: self.name + name, en: self.en + en, zh: self.zh + zh }
    }
}
