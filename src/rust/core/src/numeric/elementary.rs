//! `exp` and `ln` without branches or calls, so that loops over rows vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding 1.5 * 2^52 rounds to a whole number and leaves it in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// The nearest whole number to a small positive one, as a float and as an index.
#[inline(always)]
pub fn whole(x: f64) -> (f64, usize) {
    let shifted = x + ROUNDER;
    (shifted - ROUNDER, shifted.to_bits() as u32 as usize)
}

/// `e^x` for |x| < 700, to a relative 3e-10.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let shifted = x * LOG2_E + ROUNDER;
    let r = x - (shifted - ROUNDER) * LN_2;
    let (r2, r4) = (r * r, (r * r) * (r * r));
    // Taylor's series to r^8, in Estrin's order.
    let low = (1.0 + r) + r2 * (1.0 / 2.0 + r * (1.0 / 6.0));
    let high = (1.0 / 24.0 + r * (1.0 / 120.0)) + r2 * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let power_of_two = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    (low + r4 * (high + r4 * (1.0 / 40320.0))) * power_of_two
}

/// `ln x` for positive normal `x`, to an absolute 1e-10.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // x = m 2^e with m between sqrt(1/2) and sqrt(2); ln m = 2 atanh((m - 1) / (m + 1)).
    let offset = 1f64.to_bits() - FRAC_1_SQRT_2.to_bits();
    let bits = x.to_bits().wrapping_add(offset);
    let e = f64::from_bits(ROUNDER.to_bits() | (bits >> 52)) - (ROUNDER + 1023.0);
    let m = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (m - 1.0) / (m + 1.0);
    let (s2, s4) = (s * s, (s * s) * (s * s));
    let tail = (1.0 / 5.0 + s2 * (1.0 / 7.0)) + s4 * (1.0 / 9.0 + s2 * (1.0 / 11.0));
    e * LN_2 + 2.0 * s * ((1.0 + s2 * (1.0 / 3.0)) + s4 * tail)
}

/// The larger of two numbers, as one vector instruction; `f64::max` takes three to mind NaN.
#[inline(always)]
pub fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// The smaller of two numbers; see [`larger`].
#[inline(always)]
pub fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agree_with_the_standard_library() {
        for i in -6000..6000 {
            let x = f64::from(i) * 0.1037;
            assert!((exp(x) / x.exp() - 1.0).abs() < 3e-10, "exp({x})");
            assert!((ln(x.exp()) - x).abs() < 1e-10, "ln(exp({x}))");
        }
    }
}
