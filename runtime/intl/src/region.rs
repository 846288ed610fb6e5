//! A panel's default locale and time zone.

use std::borrow::Cow;

use crate::locale::{self, Tag};
use crate::number::Symbols;
use crate::zone::Zone;

/// The locale and time zone that apply where code names none. The default is `en-US` and UTC.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    locale: Cow<'static, str>,
    pub(crate) zone: Zone,
}

/// A locale or a time zone that does not exist.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RegionError {
    /// The tag is malformed, or its language is unknown.
    #[error("`{0}` is not a known locale; use a language tag such as `en-GB` or `de-DE`")]
    Locale(String),
    /// The name, and the nearest one that exists.
    #[error("`{}` is not a known time zone; {}", .0, zone_advice(.1.as_deref()))]
    TimeZone(String, Option<String>),
}

fn zone_advice(nearest: Option<&str>) -> String {
    match nearest {
        Some(name) => format!("did you mean `{name}`?"),
        None => "use an IANA name such as `America/New_York`, or `UTC`".into(),
    }
}

impl Region {
    /// Checks a BCP 47 language tag and an IANA zone name. What is left out keeps its default.
    ///
    /// # Errors
    ///
    /// If there is no data for the locale's language, or no such zone.
    pub fn new(locale: Option<&str>, time_zone: Option<&str>) -> Result<Self, RegionError> {
        let mut region = Self::default();
        if let Some(tag) = locale {
            let parsed = Some(locale::canonicalize(tag)?).filter(locale::is_supported);
            region.locale = parsed.ok_or_else(|| RegionError::Locale(tag.into()))?.to_string().into();
        }
        if let Some(name) = time_zone {
            region.zone = Zone::named(name)?;
        }
        Ok(region)
    }

    /// The canonical language tag.
    pub fn locale(&self) -> &str {
        &self.locale
    }

    /// Whether its language writes a comma before a fraction.
    pub fn has_decimal_comma(&self) -> bool {
        let symbols = Tag::from(self).parse().and_then(|locale| Symbols::new(&locale, None));
        symbols.is_ok_and(|symbols| symbols.decimal_separator == ",")
    }

    /// The zone's canonical name.
    pub fn time_zone(&self) -> &str {
        self.zone.name()
    }

    /// The zone's rules.
    pub fn zone_rules(&self) -> &jiff::tz::TimeZone {
        &self.zone.rules
    }

    /// Whether local time is UTC.
    pub fn is_utc(&self) -> bool {
        self.time_zone() == "UTC"
    }
}

impl Default for Region {
    fn default() -> Self {
        Self { locale: Cow::Borrowed("en-US"), zone: Zone::UTC }
    }
}
