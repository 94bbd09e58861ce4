//! From a cell's text to numbers.

mod column;
pub mod date;
mod number;
mod unit;

pub use column::{Column, Meanings, only};
pub use number::Decimal;
pub use unit::Unit;

/// What is said of a number, and of a date, that its column leaves with two meanings.
pub const NUMBER_DOUBT: &str = "has a mark that could set off a fraction or thousands; \
    say which with --decimal point or --decimal comma";
pub const DATE_DOUBT: &str = "could have the day or the month first; \
    say which with --time-format, such as '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'";

/// How a file writes its numbers.
#[derive(Clone, Copy, Default)]
pub struct Notation {
    pub decimal: Option<Decimal>,
    /// Whether 1.234 might be more than a thousand.
    pub points_may_group: bool,
}

impl Notation {
    pub fn number(self, text: &str) -> Option<Meanings> {
        let is_doubtful = text.contains(',') || self.points_may_group && text.contains('.');
        let meanings = match self.decimal {
            Some(mark) => [mark.parse(text); 2],
            None if is_doubtful => [Decimal::Point.parse(text), Decimal::Comma.parse(text)],
            None if text.contains('.') => [Decimal::Point.parse(text), None],
            None => [Decimal::Point.parse(text); 2],
        };
        only(meanings, |_| true)
    }

    /// A number, in its own unit or else in `unit`. Zero needs none.
    pub fn seconds(self, text: &str, unit: Option<Unit>) -> Option<Meanings> {
        let digits = text.trim_end_matches(char::is_alphabetic);
        let number = self.number(digits.trim_end())?;
        let unit = match &text[digits.len()..] {
            "" => unit.or(number.contains(&Some(0.0)).then_some(Unit::Seconds))?,
            name => Unit::named(name)?,
        };
        only(number.map(|it| Some(it? * unit.seconds())), f64::is_finite)
    }

    /// As [`seconds`](Self::seconds), or a length such as `00:00:02` or `1m30s`.
    pub fn length(self, text: &str, unit: Option<Unit>) -> Option<Meanings> {
        self.seconds(text, unit).or_else(|| {
            let spelled = || Some(humantime::parse_duration(text).ok()?.as_secs_f64());
            let seconds = date::time_of_day(text).map(|(seconds, _)| seconds);
            Some([Some(seconds.or_else(spelled)?); 2])
        })
    }
}
