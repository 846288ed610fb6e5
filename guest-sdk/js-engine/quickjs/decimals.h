// Numbers of up to 15 digits, such as prices, to and from text without big integers. Such a number and a power of ten up to
// 10^22 are both exact as doubles, so their quotient is the correctly rounded value.

#define DECIMAL_BYTES 32

static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                       1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static int write_decimal(char *text, bool is_negative, uint64_t digits, int places) {
    char reversed[DECIMAL_BYTES];
    int count = 0, length = 0;
    do {
        reversed[count++] = (char)('0' + digits % 10);
        digits /= 10;
    } while (digits || count <= places);
    if (is_negative)
        text[length++] = '-';
    while (count) {
        if (count == places)
            text[length++] = '.';
        text[length++] = reversed[--count];
    }
    return length;
}

// As `String(number)`. No two decimals of 15 digits have the same double, so the first that fits is the shortest. Gives the
// length, or 0 for any other number.
static int write_shortest(char *text, double number) {
    double size = fabs(number);
    for (int places = 0; size >= 1e-6; places++) {
        double digits = rint(size * powers_of_ten[places]);
        if (digits >= 1e15)
            break;
        if (digits / powers_of_ten[places] == size)
            return write_decimal(text, number < 0, (uint64_t)digits, places);
    }
    return 0;
}

// As `toFixed`. Gives 0 near a tie, which the error of the product could decide.
static int write_fixed(char *text, double number, int places) {
    double scaled = places < (int)countof(powers_of_ten) ? fabs(number) * powers_of_ten[places] : NAN;
    bool is_clear = scaled < 1e12 && fabs(scaled - rint(scaled)) < 0.499;
    return is_clear ? write_decimal(text, number < 0, (uint64_t)rint(scaled), places) : 0;
}

// Reads a number of JSON that has no exponent. Gives its end, or NULL for any other text.
static force_inline const uint8_t *read_decimal(const uint8_t *at, double *number) {
    bool is_negative = *at == '-';
    const uint8_t *first = at += is_negative, *point = NULL;
    uint64_t digits = 0;
    for (; is_digit(*at) || (*at == '.' && !point && is_digit(at[1])); at++) {
        if (*at == '.')
            point = at;
        else
            digits = digits * 10 + (*at - '0');
    }
    if (!is_digit(*first) || (*first == '0' && is_digit(first[1])) || at - first > 15 || (*at | 0x20) == 'e')
        return NULL;
    double size = point ? (double)(int64_t)digits / powers_of_ten[at - point - 1] : (double)(int64_t)digits;
    *number = is_negative ? -size : size;
    return at;
}
