//! Time zones: their names, and their offsets over the whole range of a JavaScript `Date`.

use std::borrow::Cow;

use icu_time::zone::iana::IanaParserExtended;
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};

use crate::RegionError;

/// In 400 years the Gregorian calendar repeats, weekdays included.
const CYCLE_SECONDS: i64 = 146_097 * 86_400;

/// Longer than any zone's name.
const MAX_NAME: usize = 64;

/// Zones that IANA has renamed, with the older names that Node still reports.
const OLDER_NAMES: [(&str, &str); 19] = [
    ("Africa/Asmara", "Africa/Asmera"),
    ("America/Argentina/Buenos_Aires", "America/Buenos_Aires"),
    ("America/Argentina/Catamarca", "America/Catamarca"),
    ("America/Argentina/Cordoba", "America/Cordoba"),
    ("America/Argentina/Jujuy", "America/Jujuy"),
    ("America/Argentina/Mendoza", "America/Mendoza"),
    ("America/Atikokan", "America/Coral_Harbour"),
    ("America/Indiana/Indianapolis", "America/Indianapolis"),
    ("America/Kentucky/Louisville", "America/Louisville"),
    ("America/Nuuk", "America/Godthab"),
    ("Asia/Ho_Chi_Minh", "Asia/Saigon"),
    ("Asia/Kathmandu", "Asia/Katmandu"),
    ("Asia/Kolkata", "Asia/Calcutta"),
    ("Asia/Yangon", "Asia/Rangoon"),
    ("Atlantic/Faroe", "Atlantic/Faeroe"),
    ("Europe/Kyiv", "Europe/Kiev"),
    ("Pacific/Chuuk", "Pacific/Truk"),
    ("Pacific/Kanton", "Pacific/Enderbury"),
    ("Pacific/Pohnpei", "Pacific/Ponape"),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Zone {
    name: Cow<'static, str>,
    pub rules: TimeZone,
}

impl Zone {
    pub const UTC: Self = Self { name: Cow::Borrowed("UTC"), rules: TimeZone::UTC };

    /// Takes an IANA name in any case, or an offset such as `+05:30`.
    pub fn named(name: &str) -> Result<Self, RegionError> {
        if let Some(zone) = Self::fixed(name) {
            return Ok(zone);
        }
        let parsed = IanaParserExtended::new().parse(name);
        let rules = TimeZoneDatabase::bundled().get(name).ok().filter(|_| !parsed.time_zone.is_unknown());
        let rules = rules.ok_or_else(|| RegionError::TimeZone(name.chars().take(MAX_NAME).collect(), nearest(name)))?;
        if matches!(parsed.canonical, "Etc/UTC" | "Etc/GMT") {
            return Ok(Self::UTC);
        }
        let older = OLDER_NAMES.iter().find(|(newer, _)| *newer == parsed.canonical);
        Ok(Self { name: older.map_or(parsed.canonical, |(_, older)| older).into(), rules })
    }

    fn fixed(text: &str) -> Option<Self> {
        let (sign, hours, minutes) = match *text.as_bytes() {
            [sign, a, b] => (sign, [a, b], *b"00"),
            [sign, a, b, c, d] | [sign, a, b, b':', c, d] => (sign, [a, b], [c, d]),
            _ => return None,
        };
        let number = |[tens, ones]: [u8; 2]| Some(char::from(tens).to_digit(10)? * 10 + char::from(ones).to_digit(10)?);
        let (hours, minutes) = (number(hours).filter(|&n| n < 24)?, number(minutes).filter(|&n| n < 60)?);
        let size = i32::try_from(hours * 3600 + minutes * 60).ok()?;
        let seconds = match sign {
            b'+' => size,
            b'-' => -size,
            _ => return None,
        };
        let name = format!("{}{hours:02}:{minutes:02}", if seconds < 0 { '-' } else { '+' });
        Some(Self { name: name.into(), rules: TimeZone::fixed(Offset::from_seconds(seconds).ok()?) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Seconds east of UTC at an instant.
    pub fn offset(&self, epoch_ms: i64) -> i32 {
        self.rules.to_offset(fold(epoch_ms).0).seconds()
    }

    pub fn is_summer_time(&self, epoch_ms: i64) -> bool {
        self.rules.to_offset_info(fold(epoch_ms).0).dst().is_dst()
    }

    /// The offset for a local time that is given as if it were UTC. A time that is skipped or repeated has the offset
    /// from before the change, as ECMAScript says.
    pub fn offset_of_local(&self, local_ms: i64) -> i32 {
        match self.rules.to_ambiguous_timestamp(Offset::UTC.to_datetime(fold(local_ms).0)).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset.seconds(),
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before.seconds(),
        }
    }
}

/// JavaScript has years up to 275,760 and jiff up to 9999, so a distant time is moved by whole cycles of the calendar,
/// to one that is still before or after every change of rules. Also gives the years to add back.
pub(crate) fn fold(epoch_ms: i64) -> (Timestamp, i64) {
    let seconds = epoch_ms.div_euclid(1000);
    let cycles = seconds / CYCLE_SECONDS;
    let excess = cycles - cycles.clamp(-3, 3);
    (Timestamp::from_second(seconds - excess * CYCLE_SECONDS).unwrap_or_default(), excess * 400)
}

/// Finds the zone that was probably meant, also from its city alone.
fn nearest(name: &str) -> Option<String> {
    if name.len() > MAX_NAME {
        return None;
    }
    let wanted = name.to_lowercase().replace(' ', "_");
    let distance = |known: &str| {
        let known = known.to_lowercase();
        let compared = if wanted.contains('/') { &known } else { known.rsplit('/').next().unwrap_or(&known) };
        strsim::osa_distance(&wanted, compared)
    };
    let zones = IanaParserExtended::new().iter().filter(|zone| !zone.time_zone.is_unknown());
    let (distance, known) = zones.map(|zone| (distance(zone.canonical), zone.canonical)).min()?;
    (distance <= name.len() / 4).then(|| known.into())
}
