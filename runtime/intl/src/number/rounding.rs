//! Reads numbers as decimals and rounds them, so that 1.005 rounds up as it does in ICU.

use std::str::FromStr;

use fixed_decimal::{Decimal, RoundingIncrement, SignedRoundingMode, UnsignedRoundingMode};
use serde::Deserialize;

use crate::error::{IntlError, Result};

/// The most digits, and the largest exponent, that a number may be written with.
const MAX_DIGITS: u16 = 2000;

pub(crate) enum Number {
    Finite(Decimal),
    Infinite { is_negative: bool },
    NaN,
}

impl FromStr for Number {
    type Err = IntlError;

    fn from_str(text: &str) -> Result<Self> {
        let finite = || {
            let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
            let exponent = exponent.parse::<i16>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_DIGITS)?;
            let is_plain = digits.len() <= MAX_DIGITS.into() && !digits.contains('E');
            let mut decimal: Decimal = is_plain.then_some(digits)?.parse().ok()?;
            decimal.multiply_pow10(exponent);
            decimal.trim_start();
            decimal.trim_end();
            Some(Self::Finite(decimal))
        };
        match text {
            "NaN" => Ok(Self::NaN),
            "Infinity" | "-Infinity" => Ok(Self::Infinite { is_negative: text.starts_with('-') }),
            _ => finite().ok_or(IntlError::TooLarge {
                most: usize::from(MAX_DIGITS),
                what: "digits in a number, and an exponent of that size",
                advice: "round it first, or use `toString`",
            }),
        }
    }
}

/// The digit options of ECMA-402, with their defaults filled in.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rounding {
    minimum_integer_digits: u8,
    minimum_fraction_digits: Option<u8>,
    maximum_fraction_digits: Option<u8>,
    minimum_significant_digits: Option<u8>,
    maximum_significant_digits: Option<u8>,
    rounding_increment: u16,
    rounding_mode: Mode,
    rounding_priority: Priority,
    trailing_zero_display: TrailingZeros,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Mode {
    Ceil,
    Floor,
    Expand,
    Trunc,
    HalfCeil,
    HalfFloor,
    HalfExpand,
    HalfTrunc,
    HalfEven,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Priority {
    Auto,
    MorePrecision,
    LessPrecision,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum TrailingZeros {
    Auto,
    StripIfInteger,
}

impl Rounding {
    pub const DEFAULT: Self = Self {
        minimum_integer_digits: 1,
        minimum_fraction_digits: None,
        maximum_fraction_digits: Some(3),
        minimum_significant_digits: None,
        maximum_significant_digits: None,
        rounding_increment: 1,
        rounding_mode: Mode::HalfExpand,
        rounding_priority: Priority::Auto,
        trailing_zero_display: TrailingZeros::Auto,
    };

    /// Rounds, and pads with the zeros that are to be shown.
    pub fn apply(&self, mut decimal: Decimal) -> Result<Decimal> {
        let count = |digits: Option<u8>| i16::from(digits.unwrap_or(0));
        let last_fraction = -count(self.maximum_fraction_digits);
        let last_significant = decimal.nonzero_magnitude_start() + 1 - count(self.maximum_significant_digits);
        let by_significance = match self.rounding_priority {
            Priority::Auto => self.maximum_significant_digits.is_some(),
            Priority::MorePrecision => last_significant <= last_fraction,
            Priority::LessPrecision => last_significant > last_fraction,
        };
        let (increment, zeros) = self.increment()?;
        let position = if by_significance { last_significant } else { last_fraction + zeros };
        decimal.round_with_mode_and_increment(position, self.rounding_mode.into(), increment);
        decimal.trim_start();
        decimal.trim_end();

        if self.trailing_zero_display == TrailingZeros::Auto || decimal.nonzero_magnitude_end() < 0 {
            let last_shown = if by_significance {
                decimal.nonzero_magnitude_start() + 1 - count(self.minimum_significant_digits)
            } else {
                -count(self.minimum_fraction_digits)
            };
            decimal.pad_end(last_shown);
        }
        decimal.pad_start(self.minimum_integer_digits.into());
        Ok(decimal)
    }

    /// Splits an increment such as 250 into 25 and one zero.
    fn increment(&self) -> Result<(RoundingIncrement, i16)> {
        let (mut rest, mut zeros) = (self.rounding_increment, 0);
        while rest >= 10 && rest.is_multiple_of(10) {
            (rest, zeros) = (rest / 10, zeros + 1);
        }
        match rest {
            1 => Ok((RoundingIncrement::MultiplesOf1, zeros)),
            2 => Ok((RoundingIncrement::MultiplesOf2, zeros)),
            5 => Ok((RoundingIncrement::MultiplesOf5, zeros)),
            25 => Ok((RoundingIncrement::MultiplesOf25, zeros)),
            _ => Err(IntlError::OutOfRange("roundingIncrement")),
        }
    }
}

impl From<Mode> for SignedRoundingMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Ceil => Self::Ceil,
            Mode::Floor => Self::Floor,
            Mode::HalfCeil => Self::HalfCeil,
            Mode::HalfFloor => Self::HalfFloor,
            Mode::Expand => Self::Unsigned(UnsignedRoundingMode::Expand),
            Mode::Trunc => Self::Unsigned(UnsignedRoundingMode::Trunc),
            Mode::HalfExpand => Self::Unsigned(UnsignedRoundingMode::HalfExpand),
            Mode::HalfTrunc => Self::Unsigned(UnsignedRoundingMode::HalfTrunc),
            Mode::HalfEven => Self::Unsigned(UnsignedRoundingMode::HalfEven),
        }
    }
}
