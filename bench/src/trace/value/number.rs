//! Numbers as spreadsheets write them.

/// The mark before a number's fraction. The other mark may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl Decimal {
    /// The whole number that `text` is. Three digits after a mark are taken for thousands.
    pub fn either(text: &str) -> Option<f64> {
        let meanings = [Self::Point, Self::Comma]
            .into_iter()
            .filter_map(|mark| mark.parse(text));
        meanings
            .filter(|number| number.fract() == 0.0)
            .reduce(f64::max)
    }

    /// The finite number that `text` is with this mark, if any.
    pub fn parse(self, text: &str) -> Option<f64> {
        let (mark, other) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let separators = [other, ' ', '\'', '\u{a0}', '\u{202f}'];
        let number: f64 = if self == Self::Point && !text.contains(separators) {
            text.parse().ok()?
        } else {
            let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
            let groups: Vec<&str> = whole.split(separators).collect();
            if !is_grouped_by_thousands(&groups) {
                return None;
            }
            let point = if text.contains(mark) { "." } else { "" };
            format!("{}{point}{fraction}", groups.concat())
                .parse()
                .ok()?
        };
        number.is_finite().then_some(number)
    }
}

fn is_grouped_by_thousands(groups: &[&str]) -> bool {
    let [first, rest @ ..] = groups else {
        return false;
    };
    let first = first.trim_start_matches(['-', '+']);
    let is_thousand = |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
    rest.is_empty()
        || (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.iter().all(is_thousand)
}
