//! The order of texts, for `Intl.Collator`, `localeCompare` and the view's tables.

use std::cmp::Ordering;
use std::rc::Rc;

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::CollationNumericOrdering;
use icu_collator::provider::{Baked, CollationMetadataV1};
use icu_collator::{Collator, CollatorBorrowed, CollatorPreferences};
use icu_locale::Locale;
use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::error::{IntlError, Result};
use crate::locale::{self, Tag};
use crate::{Region, data};

/// Collation can take quadratic time in a run of combining marks, and no time limit stops the host's own sorting.
const SORTED_BYTES: usize = 512;

/// Compares texts in the order of the region's language, with `item 9` before `item 10`. Of long texts, only the
/// starts count.
pub fn collator(region: &Region) -> impl Fn(&str, &str) -> Ordering + use<> {
    let mut preferences = CollatorPreferences::from(&region.locale().parse().unwrap_or(Locale::UNKNOWN));
    preferences.numeric_ordering = Some(CollationNumericOrdering::True);
    let options = CollatorOptions::default();
    let collator = Collator::try_new(preferences, options).ok();
    // Every locale falls back to the root order, which is compiled in, so the second arm is only a safeguard.
    move |left, right| match &collator {
        Some(collator) => collator.compare(start_of(left), start_of(right)),
        None => left.cmp(right),
    }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(SORTED_BYTES)]
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Options {
    locale: Tag,
    sensitivity: Sensitivity,
    ignore_punctuation: Option<bool>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Sensitivity {
    Base,
    Accent,
    Case,
    Variant,
}

impl From<&Region> for Options {
    fn from(region: &Region) -> Self {
        Self { locale: region.into(), sensitivity: Sensitivity::Variant, ignore_punctuation: None }
    }
}

/// The options whose defaults depend on the locale.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Resolved {
    ignore_punctuation: bool,
    collation: String,
    numeric: bool,
    case_first: &'static str,
}

pub(crate) fn compare(options: Options, left: &str, right: &str) -> Result<Ordering> {
    Ok(cached(options)?.compare(left, right))
}

pub(crate) fn resolve(options: Options) -> Result<Resolved> {
    let collation = locale::keyword(&options.locale.parse()?, "co").unwrap_or_else(|| "default".into());
    let resolved = cached(options)?.resolved_options();
    Ok(Resolved {
        ignore_punctuation: resolved.alternate_handling == AlternateHandling::Shifted,
        collation,
        numeric: resolved.numeric == CollationNumericOrdering::True,
        case_first: resolved.case_first.as_str(),
    })
}

/// Whether the locale has an order of this name, such as `phonebk` in German.
pub(crate) fn is_tailoring(locale: &Locale, name: &str) -> bool {
    !matches!(name, "standard" | "search") && data::load::<CollationMetadataV1>(&Baked, locale, name).is_ok()
}

fn cached(options: Options) -> Result<Rc<CollatorBorrowed<'static>>> {
    thread_local!(static CACHE: Cache<Options, CollatorBorrowed<'static>> = const { Cache::new() });
    CACHE.with(|cache| cache.get_or_make(options, make))
}

fn make(options: &Options) -> Result<CollatorBorrowed<'static>> {
    let locale = options.locale.parse()?;
    if let Some(name) = locale::keyword(&locale, "co").filter(|name| !is_tailoring(&locale, name)) {
        return Err(IntlError::unsupported(format!("the collation \"{name}\" in {}", locale.id), "leave it out"));
    }
    let mut settings = CollatorOptions::default();
    settings.strength = Some(match options.sensitivity {
        Sensitivity::Base | Sensitivity::Case => Strength::Primary,
        Sensitivity::Accent => Strength::Secondary,
        Sensitivity::Variant => Strength::Tertiary,
    });
    settings.case_level = (options.sensitivity == Sensitivity::Case).then_some(CaseLevel::On);
    let handling = |ignore| if ignore { AlternateHandling::Shifted } else { AlternateHandling::NonIgnorable };
    settings.alternate_handling = options.ignore_punctuation.map(handling);
    Collator::try_new((&locale).into(), settings).map_err(IntlError::missing)
}
