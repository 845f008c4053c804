//! What a column's English or Chinese name says about it. Merged cells and `init` go by that.

use heck::ToSnakeCase;

pub const PEOPLE: &str = "customer cust user username visitor member client buyer patient student player account \
    requester subscriber donor guest uid sid device mid 客户 用户 会员 访客 买家 顾客 设备 学员";
pub const DOCUMENTS: &str = "order invoice receipt bill transaction ticket session 凭证 订单 单据 单号 发票 小票 流水";
pub const GOODS: &str = "product item sku stock article 商品 产品 存货";
pub const CATEGORIES: &str = "status type kind category class level grade stage priority channel source region \
    store branch department dept center centre date day year quarter qtr month week weekday hour zip postal postcode flag \
    gender version by 状态 类型 类别 分类 等级 渠道 门店 部门 科目 性别 日期 年份 年度 季度 月份 星期 邮编";
pub const MONEY: &str = "amount amt revenue sales turnover gmv total subtotal net gross income paid payment cost costs \
    cogs spend spent expense expenses profit margin fee fees tax taxes vat shipping freight postage tip commission \
    refund refunds discounts deal_value order_value contract_value debit credit salary budget mrr arr 额 款 费 费用 总价 合计 小计 总计 收入 支出 成本 利润 毛利 实付 实收 \
    应付 应收 税金 佣金 工资 消耗";
pub const PRICES: &str = "price msrp 价 价格";

/// What the last telling word of a name makes of it: `Tax Rate` is a rate, and `买家实际支付金额` an amount.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Unknown,
    Id,
    Name,
    Person,
    /// A document or a product.
    Thing,
    Category,
    Time,
    Coordinate,
    Amount,
    /// A rate in some tables, and an amount in others.
    Discount,
    /// Of one unit.
    Price,
    /// Of goods.
    Quantity,
    Count,
    /// A rate, a score or a balance, which means nothing when added up.
    Level,
}

const KINDS: [(Kind, &str); 15] = [
    (
        Kind::Id,
        "id no nr num number code key uuid guid sku uid sid mid ref reference barcode ean upc index last_4 号 码",
    ),
    (Kind::Name, "name 名 名称 昵称"),
    (Kind::Person, PEOPLE),
    (Kind::Thing, DOCUMENTS),
    (Kind::Thing, GOODS),
    (Kind::Category, CATEGORIES),
    (Kind::Time, "time timestamp 时间 时刻"),
    (Kind::Coordinate, "lat latitude lon lng longitude 经度 纬度"),
    (Kind::Amount, MONEY),
    (Kind::Discount, "discount 折扣"),
    (Kind::Price, PRICES),
    (Kind::Quantity, "quantity qty units sold pieces 数量 件数 销量 销售量"),
    (
        Kind::Count,
        "count cnt orders items customers users visitors visits sessions views clicks impressions calls hours weight \
         volume points 数 量 积分",
    ),
    (
        Kind::Level,
        "rate ratio percent percentage pct probability ctr cvr cpc cpm cpa roi roas aov score rating rank age \
         temperature days duration terms balance 率 比 比例 客单价 评分 得分 分数 排名 年龄 温度 天数 时长 余额",
    ),
    (Kind::Level, "inventory 库存 结存"),
];
/// What follows one of these only qualifies the name, as in `Total after discount`.
const PREPOSITIONS: &str = "of per in incl including inc excl excluding ex with without before after";
/// A slash before one of these is "per", and before any other word "or".
const DIVISORS: &str = "user session visit order unit item day hour 人 件 天";
/// Words of no kind that are written joined to others.
const JOINED: &str = "unit each line ordered first last full contact address phone email created updated";
const MOST_JOINED: usize = 3;
const AVERAGES: &str = "avg average mean median 平均 人均 日均";
/// Each row has the figure so far, or at one moment.
const RUNNING: &str = "balance cumulative running ytd stock inventory 累计 库存 结存";

#[derive(Default)]
pub struct Heading {
    /// In lower case, with `_` around each.
    words: String,
    pub kind: Kind,
}

impl Heading {
    pub fn new(name: &str) -> Heading {
        let mut heading = Heading { words: words(name), kind: Kind::Unknown };
        // Brackets hold a unit.
        let noun = words(name.split(['(', '（', '[']).next().unwrap_or(name));
        let qualifier = PREPOSITIONS.split(' ').filter_map(|word| noun.find(&format!("_{word}_"))).filter(|at| *at > 0);
        let noun = qualifier.min().map_or(noun.as_str(), |at| &noun[..=at]);
        // `Tax 5%` is an amount, and `Tax %` a rate.
        let is_percentage = name.contains(['%', '％']) && !name.contains(|c: char| c.is_ascii_digit());
        heading.kind = match last_kind(noun) {
            _ if is_percentage => Kind::Level,
            _ if heading.has("is has 是否") => Kind::Category,
            Kind::Id if heading.has("number_of no_of num_of") => Kind::Count,
            Kind::Price | Kind::Discount if heading.has("total extended 总") => Kind::Amount,
            Kind::Amount if heading.has("unit each per_item item_cost 单位") => Kind::Price,
            Kind::Amount | Kind::Quantity | Kind::Count if heading.has("per") || heading.has(RUNNING) => Kind::Level,
            Kind::Amount | Kind::Quantity | Kind::Count | Kind::Unknown if heading.has(AVERAGES) => Kind::Level,
            Kind::Unknown if heading.has("per") => Kind::Level,
            kind => kind,
        };
        if heading.kind == Kind::Amount {
            heading.words = noun.to_owned();
        }
        heading
    }

    /// Whether it has one of the space-separated `hints`.
    pub fn has(&self, hints: &str) -> bool {
        hints.split_whitespace().any(|hint| end_of(hint, &self.words).is_some())
    }

    pub fn is_average(&self) -> bool {
        self.has(AVERAGES)
    }
}

/// Splits `用户ID`, `Address1` and `ORDERNUMBER` too.
fn words(name: &str) -> String {
    let mut spaced = String::new();
    let script = |letter: char| (letter.is_ascii(), letter.is_ascii_digit());
    for letter in name.replace('/', " or ").to_snake_case().chars() {
        if spaced.ends_with(|last| script(last) != script(letter)) {
            spaced.push('_');
        }
        spaced.push(letter);
    }
    let mut words = String::from("_");
    for word in spaced.split('_').filter(|word| !word.is_empty()) {
        words += &known_words(word, MOST_JOINED).unwrap_or_else(|| word.to_owned());
        words.push('_');
    }
    for divisor in DIVISORS.split(' ') {
        words = words.replace(&format!("_or_{divisor}_"), &format!("_per_{divisor}_"));
    }
    words
}

/// `text` with `_` between its words, if it is made of at most `most` that are all known.
fn known_words(text: &str, most: usize) -> Option<String> {
    let lists = || KINDS.iter().map(|(_, hints)| *hints).chain([JOINED]);
    let known = || lists().flat_map(str::split_whitespace).filter(|word| word.is_ascii());
    if known().any(|word| word == text) {
        return Some(text.to_owned());
    }
    if most == 1 {
        return None;
    }
    known().find_map(|word| Some(format!("{word}_{}", known_words(text.strip_prefix(word)?, most - 1)?)))
}

/// Where `hint` last ends in `words`. Chinese has no spaces, so there any part of a word will do.
fn end_of(hint: &str, words: &str) -> Option<usize> {
    if hint.is_ascii() {
        return words.rfind(&format!("_{hint}_")).map(|at| at + 1 + hint.len());
    }
    words.rfind(hint).map(|at| at + hint.len())
}

/// Of hints that end together the longest wins, as `余额` does over `额`, and then the first.
fn last_kind(words: &str) -> Kind {
    let (mut last, mut last_place) = (Kind::Unknown, (0, 0));
    for (kind, hints) in KINDS {
        for hint in hints.split_whitespace() {
            let Some(end) = end_of(hint, words) else { continue };
            // `Customer Segment` names no customer.
            let only_qualifies = matches!(kind, Kind::Person | Kind::Thing) && end + 1 < words.len();
            if !only_qualifies && (end, hint.len()) > last_place {
                (last, last_place) = (kind, (end, hint.len()));
            }
        }
    }
    last
}
