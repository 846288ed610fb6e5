//! When an `<Every cron>` beats.

use std::sync::Arc;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::Timestamp;
use nexus_intl::Region;

/// A checked cron expression, and its tool.
pub struct Schedule {
    /// It stays the same through edits that leave the schedule alone.
    pub id: Arc<str>,
    pub cron: Arc<str>,
    pub tool: Arc<str>,
    pattern: Cron,
}

/// Why an expression cannot be a schedule's.
#[derive(Debug, thiserror::Error)]
pub enum CronError {
    #[error("{0}")]
    Invalid(#[from] croner::errors::CronError),
    #[error("no day has that date")]
    Never,
}

impl Schedule {
    pub fn new(cron: &str, tool: &str) -> Result<Self, CronError> {
        // As in Vixie cron, a list of hours is fixed times too, and so beats once in the hour that summer time repeats.
        let parser = CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let id = format!("cron-{}", &crate::sha256([cron.as_bytes(), tool.as_bytes()])[..12]).into();
        let schedule = Self { id, cron: cron.into(), tool: tool.into(), pattern: parser.parse(cron)? };
        schedule.next_beat(0, &Region::default()).map(|_| schedule).ok_or(CronError::Never)
    }

    /// The first after a time. Both are in milliseconds since 1970.
    ///
    /// A fixed time that the start of summer time skips beats at the end of the gap.
    pub fn next_beat(&self, after: u64, region: &Region) -> Option<u64> {
        let after = Timestamp::from_second((after / 1000) as i64).ok()?.to_zoned_datetime(region.zone_rules().clone());
        self.pattern.find_next_occurrence(&after, false).ok()?.timestamp().as_millisecond().try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first three beats in Berlin after a time, all in UTC.
    fn beats(cron: &str, after: &str) -> Vec<String> {
        let (schedule, berlin) = (Schedule::new(cron, "t").unwrap(), Region::new(None, Some("Europe/Berlin")).unwrap());
        let start = after.parse::<Timestamp>().unwrap().as_millisecond() as u64;
        let beats = std::iter::successors(Some(start), |last| schedule.next_beat(*last, &berlin)).skip(1).take(3);
        beats.map(|beat| Timestamp::from_millisecond(beat as i64).unwrap().to_string()[5..16].into()).collect()
    }

    #[test]
    fn a_fixed_time_beats_once_on_the_days_when_summer_time_begins_and_ends() {
        assert_eq!(beats("30 2 * * *", "2027-03-27T00:00Z"), ["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
        assert_eq!(beats("30 2 * * *", "2027-10-30T00:00Z"), ["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
        assert_eq!(beats("30 2,4 * * *", "2027-10-31T00:00Z"), ["10-31T00:30", "10-31T03:30", "11-01T01:30"]);
    }

    #[test]
    fn an_hourly_schedule_keeps_its_pace_when_summer_time_ends() {
        assert_eq!(beats("0 * * * *", "2027-10-30T23:30Z"), ["10-31T00:00", "10-31T01:00", "10-31T02:00"]);
    }
}
