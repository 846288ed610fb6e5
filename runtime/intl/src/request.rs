//! What the guest libraries may ask.

use std::collections::BTreeMap;

use icu_casemap::CaseMapper;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{IntlError, Result};
use crate::locale::{self, Service, Tag};
use crate::parts::Parts;
use crate::{Region, collation, datetime, list, number, plural, relative_time};

/// The work is done outside the sandbox, where no time limit can stop it, so its input is limited instead.
const MAX_TEXT: usize = 1 << 20;
/// `library/intl-options.js` has the same.
const MAX_LOCALES: usize = 100;
const MAX_ITEMS: usize = 10_000;
/// Collation can take quadratic time in a run of combining marks.
const MAX_COMPARED_TEXT: usize = 1 << 16;

/// The last instant of a JavaScript `Date`, with room for a zone's offset.
const MAX_TIME: u64 = 8_640_000_000_000_000 + 10 * 86_400_000;

/// Times are in milliseconds since 1970, and numbers are decimal text. `parts` asks for parts instead of a string.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub(crate) enum Request {
    CanonicalLocales { locales: Vec<String> },
    SupportedLocales { locales: Vec<String> },
    ResolveLocale { locales: Vec<String>, keywords: BTreeMap<String, Option<String>>, service: Option<Service> },
    ChangeCase { locale: Option<Tag>, text: String, upper: bool },
    ResolveCollator { options: collation::Options },
    Compare { options: Option<collation::Options>, left: String, right: String },
    CurrencyDigits { currency: String },
    FormatNumber { options: number::Options, value: String, parts: bool },
    PluralCategories { options: plural::Options },
    SelectPlural { options: plural::Options, value: String, end: Option<String> },
    FormatRelativeTime { options: relative_time::Options, value: String, unit: relative_time::Unit, parts: bool },
    FormatList { options: list::Options, items: Vec<String>, parts: bool },
    ResolveDateTime { options: datetime::Options },
    FormatDateTime { options: datetime::Options, time: f64, parts: bool },
    Offset { time: f64 },
    OffsetOfLocal { time: f64 },
    ZoneName { time: f64 },
}

impl Request {
    pub fn answer(self, region: &Region) -> Result<Value> {
        self.check_size()?;
        let shape = |formatted: Parts, parts: bool| if parts { json!(formatted) } else { formatted.text().into() };
        Ok(match self {
            Self::CanonicalLocales { locales } => json!(canonical(&locales, |_| true)?),
            Self::SupportedLocales { locales } => json!(canonical(&locales, locale::is_supported)?),
            Self::ResolveLocale { locales, keywords, service } => {
                json!(locale::resolve(&locales, &keywords, service.unwrap_or_default(), region)?)
            }
            Self::ChangeCase { locale, text, upper } => {
                let (mapper, language) = (CaseMapper::new(), locale.unwrap_or_else(|| region.into()).parse()?.id);
                if upper {
                    mapper.uppercase_to_string(&text, &language).into()
                } else {
                    mapper.lowercase_to_string(&text, &language).into()
                }
            }
            Self::ResolveCollator { options } => json!(collation::resolve(options)?),
            Self::Compare { options, left, right } => {
                json!(collation::compare(options.unwrap_or_else(|| region.into()), &left, &right)? as i8)
            }
            Self::CurrencyDigits { currency } => number::currency_digits(&currency)?.into(),
            Self::FormatNumber { options, value, parts } => shape(number::format(options, &value)?, parts),
            Self::PluralCategories { options } => json!(plural::categories(&options)?),
            Self::SelectPlural { options, value, end } => plural::select(&options, &value, end.as_deref())?.into(),
            Self::FormatRelativeTime { options, value, unit, parts } => {
                shape(relative_time::format(&options, &value, unit)?, parts)
            }
            Self::FormatList { options, items, parts } => shape(list::format(&options, &items)?, parts),
            Self::ResolveDateTime { options } => datetime::formatter(options, region)?.resolved_options(),
            Self::FormatDateTime { options, time, parts } => {
                shape(datetime::formatter(options, region)?.format(instant(time)?)?, parts)
            }
            Self::Offset { time } => region.zone.offset(instant(time)?).into(),
            Self::OffsetOfLocal { time } => region.zone.offset_of_local(instant(time)?).into(),
            Self::ZoneName { time } => datetime::zone_name(region, instant(time)?)?.into(),
        })
    }

    fn check_size(&self) -> Result<()> {
        let bound = |size: usize, most: usize, what: &'static str, advice: &'static str| {
            if size <= most { Ok(()) } else { Err(IntlError::TooLarge { most, what, advice }) }
        };
        let of_locales = |count: usize| bound(count, MAX_LOCALES, "locales in a list", "pass fewer at a time");
        match self {
            Self::CanonicalLocales { locales } | Self::SupportedLocales { locales } => of_locales(locales.len()),
            Self::ResolveLocale { locales, keywords, .. } => of_locales(locales.len().max(keywords.len())),
            Self::ChangeCase { text, .. } => bound(
                text.len(),
                MAX_TEXT,
                "bytes of text to change the case of",
                "change it in pieces, or use `toLowerCase` or `toUpperCase`",
            ),
            Self::Compare { left, right, .. } => bound(
                left.len().max(right.len()),
                MAX_COMPARED_TEXT,
                "bytes in a text to compare",
                "compare only the start, or use `<`",
            ),
            Self::FormatList { items, .. } => {
                let advice = "format fewer, or use `join`";
                bound(items.len(), MAX_ITEMS, "items in a list", advice)?;
                bound(items.iter().map(String::len).sum(), MAX_TEXT, "bytes in the items of a list", advice)
            }
            _ => Ok(()),
        }
    }
}

fn canonical(tags: &[String], keep: fn(&icu_locale::Locale) -> bool) -> Result<Vec<String>> {
    let mut kept = Vec::new();
    for tag in tags {
        let locale = locale::canonicalize(tag)?;
        if keep(&locale) && !kept.contains(&locale) {
            kept.push(locale);
        }
    }
    Ok(kept.iter().map(ToString::to_string).collect())
}

fn instant(time: f64) -> Result<i64> {
    Some(time as i64).filter(|time| time.unsigned_abs() <= MAX_TIME).ok_or(IntlError::OutOfRange("the time"))
}
