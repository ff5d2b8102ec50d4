// How an index becomes two offsets. digits.rs explains the fields.

struct Divisor {
    u32 count, magic, shift;
};

struct Digit {
    Divisor divisor;
    u32 step, last, unused;
    i64 strides[2];
};

// Leaves the quotient in `n`, and gives the remainder.
DEVICE u32 take_digit(u32 &n, const Divisor &divisor) {
    u32 whole = n;
    n = (high_product(n, divisor.magic) + n) >> divisor.shift;
    return whole - n * divisor.count;
}
