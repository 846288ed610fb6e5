// The `toLocale…String` methods of dates and numbers, for an engine without `Intl`.
//
// Every locale is formatted as en-US, in UTC. An option that is not implemented is refused rather than ignored, since
// ignoring it would give text that looks right and is not.

/**
 * @typedef {unknown} LocaleHost This library needs nothing from the host.
 * @typedef {Record<string, any>} Options Options of `Intl.DateTimeFormat` or `Intl.NumberFormat`, by name.
 * @typedef {{ digits: string, point: number }} Decimal The magnitude 0.`digits` × 10^`point`; zero has no digits.
 */

(function (/** @type {LocaleHost} */ host) {
  "use strict";

  // Dates

  const MONTHS = "January February March April May June July August September October November December".split(" ");
  const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
  const UTC = /^(?:Etc\/)?(?:UTC|GMT)$/i;

  const DATE_FIELDS = ["weekday", "year", "month", "day"];
  const TIME_FIELDS = ["hour", "minute", "second", "fractionalSecondDigits"];
  const DEFAULT_DATE = { year: "numeric", month: "numeric", day: "numeric" };
  const DEFAULT_TIME = { hour: "numeric", minute: "numeric", second: "numeric" };

  /** @type {Record<string, Options>} */
  const DATE_STYLES = {
    full: { ...DEFAULT_DATE, month: "long", weekday: "long" },
    long: { ...DEFAULT_DATE, month: "long" },
    medium: { ...DEFAULT_DATE, month: "short" },
    short: { ...DEFAULT_DATE, year: "2-digit" },
  };

  /** @type {Record<string, Options>} */
  const TIME_STYLES = {
    full: { ...DEFAULT_TIME, timeZoneName: "long" },
    long: { ...DEFAULT_TIME, timeZoneName: "short" },
    medium: DEFAULT_TIME,
    short: { hour: "numeric", minute: "numeric" },
  };

  const NUMBER_WIDTHS = ["numeric", "2-digit"];
  const NAME_WIDTHS = ["long", "short", "narrow"];
  const DATE_CHOICES = {
    weekday: NAME_WIDTHS,
    year: NUMBER_WIDTHS,
    month: [...NUMBER_WIDTHS, ...NAME_WIDTHS],
    day: NUMBER_WIDTHS,
    hour: NUMBER_WIDTHS,
    minute: NUMBER_WIDTHS,
    second: NUMBER_WIDTHS,
    fractionalSecondDigits: ["1", "2", "3"],
    hourCycle: ["h11", "h12", "h23", "h24"],
    timeZoneName: ["short", "long"],
    dateStyle: Object.keys(DATE_STYLES),
    timeStyle: Object.keys(TIME_STYLES),
    calendar: ["gregory"],
    numberingSystem: ["latn"],
    era: [],
    dayPeriod: [],
  };

  /** @this {Date} @param {unknown} [locales] @param {Options} [options] */
  function dateToLocaleString(locales, options = {}) {
    return formatDateTime(this, options, [...DATE_FIELDS, ...TIME_FIELDS], { ...DEFAULT_DATE, ...DEFAULT_TIME });
  }

  /** @this {Date} @param {unknown} [locales] @param {Options} [options] */
  function dateToLocaleDateString(locales, options = {}) {
    if (options.timeStyle !== undefined) throw new TypeError("timeStyle needs toLocaleString or toLocaleTimeString");
    return formatDateTime(this, options, DATE_FIELDS, DEFAULT_DATE);
  }

  /** @this {Date} @param {unknown} [locales] @param {Options} [options] */
  function dateToLocaleTimeString(locales, options = {}) {
    if (options.dateStyle !== undefined) throw new TypeError("dateStyle needs toLocaleString or toLocaleDateString");
    return formatDateTime(this, options, TIME_FIELDS, DEFAULT_TIME);
  }

  /**
   * @param {Date} date @param {Options} options
   * @param {string[]} expected @param {Options} defaults The fields to add if none of the expected ones is asked for.
   */
  function formatDateTime(date, options, expected, defaults) {
    if (Number.isNaN(date.getTime())) return "Invalid Date";
    if (options.timeZone !== undefined && !UTC.test(options.timeZone)) {
      throw new RangeError(`cannot use the time zone "${options.timeZone}": handlers run in UTC`);
    }
    checkChoices(options, DATE_CHOICES);

    const fields = { ...options };
    if (options.dateStyle || options.timeStyle) {
      const clash = [...DATE_FIELDS, ...TIME_FIELDS, "timeZoneName"].find((field) => options[field]);
      if (clash) throw new TypeError(`${clash} cannot be combined with dateStyle or timeStyle`);
      Object.assign(fields, DATE_STYLES[options.dateStyle], TIME_STYLES[options.timeStyle]);
    } else if (!expected.some((field) => options[field])) {
      Object.assign(fields, defaults);
    }

    // Only a bare weekday and clock go without a comma: "Tue 2:07 PM".
    const detailed = fields.year || fields.month || fields.day || fields.fractionalSecondDigits || fields.timeZoneName;
    const separator = fields.month === "long" ? " at " : fields.hour && !detailed ? " " : ", ";
    return join(separator, formatDate(date, fields), formatTime(date, fields));
  }

  /** @param {Date} date @param {Options} fields */
  function formatDate(date, fields) {
    const fullYear = date.getUTCFullYear();
    // Years are counted within their era, and the year 0 is 1 BC.
    const year = formatField(fullYear > 0 ? fullYear : 1 - fullYear, fields.year);
    const day = formatField(date.getUTCDate(), fields.day);
    const weekday = formatName(WEEKDAYS[date.getUTCDay()], fields.weekday);
    if (!fields.month) return day ? join(" ", day, weekday, year) : join(" ", year, weekday);

    const calendarDate = NUMBER_WIDTHS.includes(fields.month)
      ? join("/", formatField(date.getUTCMonth() + 1, fields.month), day, year)
      : join(day ? ", " : " ", join(" ", formatName(MONTHS[date.getUTCMonth()], fields.month), day), year);
    return day ? join(", ", weekday, calendarDate) : join(" ", calendarDate, weekday);
  }

  /** @param {Date} date @param {Options} fields */
  function formatTime(date, fields) {
    const cycle = fields.hour12 === undefined ? (fields.hourCycle ?? "h12") : fields.hour12 ? "h12" : "h23";
    const hoursOnClock = cycle === "h11" || cycle === "h12" ? 12 : 24;
    const hours = date.getUTCHours() % hoursOnClock || (cycle === "h12" || cycle === "h24" ? hoursOnClock : 0);
    // Minutes and seconds are padded unless they stand alone, whatever width is asked for.
    const width = fields.minute && (fields.hour || fields.second) ? "2-digit" : "numeric";
    const clock = join(
      ":",
      formatField(hours, fields.hour && hoursOnClock === 24 ? "2-digit" : fields.hour),
      formatField(date.getUTCMinutes(), fields.minute && width),
      formatField(date.getUTCSeconds(), fields.second && width),
    );
    const fraction = `${date.getUTCMilliseconds()}`.padStart(3, "0").slice(0, fields.fractionalSecondDigits ?? 0);
    const period = fields.hour && hoursOnClock === 12 && (date.getUTCHours() < 12 ? "AM" : "PM");
    const zone = fields.timeZoneName && (fields.timeZoneName === "long" ? "Coordinated Universal Time" : "UTC");
    return join(" ", join(".", clock, fraction), period, zone);
  }

  /** @param {number} value @param {string | undefined} width */
  function formatField(value, width) {
    return width && (width === "2-digit" ? `${value % 100}`.padStart(2, "0") : `${value}`);
  }

  /** @param {string} name @param {string | undefined} width */
  function formatName(name, width) {
    return width && (width === "long" ? name : name.slice(0, width === "short" ? 3 : 1));
  }

  // Numbers

  /** @type {Record<string, string>} */
  const CURRENCY_SYMBOLS = {
    ...{ USD: "$", EUR: "€", GBP: "£", JPY: "¥", CNY: "CN¥", INR: "₹", KRW: "₩", ILS: "₪", PHP: "₱", VND: "₫" },
    ...{ AUD: "A$", BRL: "R$", CAD: "CA$", HKD: "HK$", MXN: "MX$", NZD: "NZ$", TWD: "NT$", XCD: "EC$" },
  };
  const CURRENCIES_WITHOUT_DECIMALS =
    "AFN ALL BIF CLP COP DJF GNF HUF IDR IQD IRR ISK JPY KMF KPW KRW LAK LBP MGA MMK PKR PYG RWF SLL SOS SYP UGX VND " +
    "VUV XAF XOF XPF YER";
  const CURRENCIES_WITH_THREE_DECIMALS = "BHD JOD KWD LYD OMR TND";

  const SHORT_SCALES = ["", "K", "M", "B", "T"];
  const LONG_SCALES = ["", " thousand", " million", " billion", " trillion"];

  const NUMBER_CHOICES = {
    style: ["decimal", "percent", "currency"],
    notation: ["standard", "compact"],
    compactDisplay: ["short", "long"],
    currencyDisplay: ["symbol", "code"],
    signDisplay: ["auto", "always", "exceptZero", "negative", "never"],
    currencySign: ["standard"],
    numberingSystem: ["latn"],
    roundingIncrement: ["1"],
    roundingMode: ["halfExpand"],
    roundingPriority: ["auto"],
    trailingZeroDisplay: ["auto"],
  };

  /** @this {number} @param {unknown} [locales] @param {Options} [options] */
  function numberToLocaleString(locales, options = {}) {
    const value = Number.prototype.valueOf.call(this);
    checkChoices(options, NUMBER_CHOICES);
    const currency = options.style === "currency" ? readCurrency(options) : undefined;
    const precision = readPrecision(options, currency);

    let text = Number.isNaN(value) ? "NaN" : "∞";
    if (Number.isFinite(value)) text = formatMagnitude(value, precision, options);
    const sign = formatSign(value, !/[1-9∞]/.test(text), options.signDisplay);
    if (currency === undefined) return sign + text + (options.style === "percent" ? "%" : "");

    const symbol = options.currencyDisplay === "code" ? undefined : CURRENCY_SYMBOLS[currency];
    return sign + (symbol ?? currency + (Number.isFinite(value) ? "\u00a0" : "")) + text;
  }

  /** @param {Options} options */
  function readCurrency({ currency }) {
    if (currency === undefined) throw new TypeError('the style "currency" needs a currency, such as "USD"');
    if (!/^[a-z]{3}$/i.test(currency)) throw new RangeError(`"${currency}" is not a three-letter currency code`);
    return `${currency}`.toUpperCase();
  }

  /**
   * @param {Options} options @param {string | undefined} currency
   * @returns {(point: number) => { least: number, most: number }} How many fraction digits to show, given the place
   *   of the number's point. `most` is negative when rounding is to tens or more.
   */
  function readPrecision(options, currency) {
    const minSignificant = readCount(options, "minimumSignificantDigits", 1, 21);
    const maxSignificant = readCount(options, "maximumSignificantDigits", minSignificant ?? 1, 21);
    if (minSignificant !== undefined || maxSignificant !== undefined) {
      return (point) => ({ least: (minSignificant ?? 1) - point, most: (maxSignificant ?? 21) - point });
    }

    const minFraction = readCount(options, "minimumFractionDigits", 0, 100);
    const maxFraction = readCount(options, "maximumFractionDigits", minFraction ?? 0, 100);
    if (options.notation === "compact" && minFraction === undefined && maxFraction === undefined) {
      return (point) => ({ least: 0, most: Math.max(0, 2 - point) });
    }

    const usual = currency === undefined ? 0 : currencyDecimals(currency);
    const least = minFraction ?? Math.min(usual, maxFraction ?? usual);
    const most = maxFraction ?? Math.max(least, currency !== undefined || options.style === "percent" ? usual : 3);
    return () => ({ least, most });
  }

  /** @param {string} currency */
  function currencyDecimals(currency) {
    if (CURRENCIES_WITHOUT_DECIMALS.includes(currency)) return 0;
    return CURRENCIES_WITH_THREE_DECIMALS.includes(currency) ? 3 : 2;
  }

  /** @param {number} value @param {ReturnType<typeof readPrecision>} precision @param {Options} options */
  function formatMagnitude(value, precision, options) {
    const exact = toDecimal(value, options.style === "percent" ? 2 : 0);
    const roundAt = (/** @type {number} */ scale) => {
      const point = exact.point - 3 * scale;
      return round({ digits: exact.digits, point }, precision(point).most);
    };

    const compact = options.notation === "compact";
    const scales = options.compactDisplay === "long" && options.style !== "currency" ? LONG_SCALES : SHORT_SCALES;
    let scale = 0;
    // Judged after rounding, which can carry into the next scale: 999,999 is 1M rather than 1000K.
    while (compact && scale < scales.length - 1 && roundAt(scale).point > 3) scale++;

    const { digits, point } = roundAt(scale);
    const integerDigits = readCount(options, "minimumIntegerDigits", 1, 21) ?? 1;
    const integer = (point > 0 ? digits.slice(0, point).padEnd(point, "0") : "").padStart(integerDigits, "0");
    const fraction = (point > 0 ? digits.slice(point) : "0".repeat(-point) + digits).replace(/0+$/, "");

    const { useGrouping = "auto" } = options;
    const sparing = useGrouping === "min2" || (useGrouping === "auto" && compact);
    const grouped = useGrouping && (!sparing || integer.length > 4);
    const whole = grouped ? integer.replace(/\B(?=(?:\d{3})+$)/g, ",") : integer;
    return join(".", whole, fraction.padEnd(precision(point).least, "0")) + scales[scale];
  }

  /**
   * Takes the digits that JavaScript prints, as ICU does, so 1.005 rounds up although `toFixed` would round it down.
   * @param {number} value @param {number} shift A power of ten to multiply by. @returns {Decimal}
   */
  function toDecimal(value, shift) {
    if (value === 0) return ZERO;
    const [mantissa, exponent] = Math.abs(value).toExponential().split("e");
    return { digits: mantissa.replace(".", ""), point: Number(exponent) + 1 + shift };
  }

  /** @type {Decimal} */
  const ZERO = { digits: "", point: 1 };

  /** Rounds halves away from zero. @param {Decimal} decimal @param {number} fractionDigits @returns {Decimal} */
  function round({ digits, point }, fractionDigits) {
    const length = point + fractionDigits;
    const kept = digits.slice(0, Math.max(0, length));
    if (digits.charAt(length) < "5") return kept === "" ? ZERO : { digits: kept, point };
    const raised = `${BigInt(kept) + 1n}`;
    return { digits: raised, point: point + raised.length - kept.length };
  }

  /** @param {number} value @param {boolean} showsZero @param {string} display */
  function formatSign(value, showsZero, display = "auto") {
    if (display === "never" || (showsZero && (display === "exceptZero" || display === "negative"))) return "";
    if (value < 0 || Object.is(value, -0)) return "-";
    return display === "always" || display === "exceptZero" ? "+" : "";
  }

  // Shared

  /** @param {Options} options @param {Record<string, string[]>} choices The values implemented for each option. */
  function checkChoices(options, choices) {
    for (const name in options) {
      if (!Object.hasOwn(choices, name) || options[name] === undefined) continue;
      if (choices[name].includes(`${options[name]}`)) continue;
      const advice = choices[name].length === 0 ? "leave it out" : `use ${choices[name].join(" or ")}`;
      throw new RangeError(`the option ${name}: "${options[name]}" is not available in handlers; ${advice}`);
    }
  }

  /** @param {Options} options @param {string} name @param {number} min @param {number} max */
  function readCount(options, name, min, max) {
    if (options[name] === undefined) return undefined;
    const count = Number(options[name]);
    if (!(count >= min && count <= max)) throw new RangeError(`${name} must be from ${min} to ${max}`);
    return Math.floor(count);
  }

  /** Joins the parts that are present. @param {string} separator @param {(string | false | undefined)[]} parts */
  const join = (separator, ...parts) => parts.filter(Boolean).join(separator);

  return { dateToLocaleString, dateToLocaleDateString, dateToLocaleTimeString, numberToLocaleString };
});
