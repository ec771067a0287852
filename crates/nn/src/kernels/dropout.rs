//! Dropout whose mask is a function of a key and the element's place, so it is never stored and always replays.

use burn::tensor::Tensor;

use super::rowwise::Kernel;

/// Zeroes each element with probability `rate` and scales the rest by `1 / (1 - rate)`.
pub fn dropout(x: Tensor<2>, rate: f32, key: u32) -> Tensor<2> {
    let mask = Dropout { key, threshold: (f64::from(rate) * f64::from(u32::MAX)) as u32, gain: 1.0 / (1.0 - rate) };
    on_gpu!(x, dropout(x, mask));
    mask.apply([x])
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dropout {
    pub key: u32,
    pub threshold: u32,
    pub gain: f32,
}

impl Dropout {
    #[inline(always)]
    fn row_key(&self, row: usize) -> u32 {
        mix(self.key ^ mix(row as u32))
    }
}

pub(super) const MULTIPLIERS: [u32; 2] = [0x85eb_ca6b, 0xc2b2_ae35];

/// The finaliser of MurmurHash3, in which each input bit flips each output bit about half the time.
#[inline(always)]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(MULTIPLIERS[0]);
    let x = (x ^ (x >> 13)).wrapping_mul(MULTIPLIERS[1]);
    x ^ (x >> 16)
}

impl Kernel<1> for Dropout {
    const IS_LINEAR: bool = true;

    #[cfg(test)]
    fn portable(&self, [x]: [Tensor<2>; 1]) -> Tensor<2> {
        let [rows, columns] = x.dims();
        let draws =
            (0..rows).flat_map(|row| (0..columns as u32).map(move |at| mix(self.row_key(row).wrapping_add(at))));
        let kept = crate::tensors::flags(draws.map(|draw| draw >= self.threshold), &x.device().inner());
        x * kept.reshape([rows, columns]) * self.gain
    }

    #[inline(always)]
    fn forward(&self, row: usize, [x]: [&[f32]; 1], output: &mut [f32]) {
        let (Self { threshold, gain, .. }, row_key) = (*self, self.row_key(row));
        for (column, (output, x)) in output.iter_mut().zip(x).enumerate() {
            let is_kept = mix(row_key.wrapping_add(column as u32)) >= threshold;
            *output = x * f32::from_bits(gain.to_bits() * u32::from(is_kept));
        }
    }

    #[inline(always)]
    fn backward(&self, _: usize, row: usize, _: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        self.forward(row, [upstream], gradient);
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;
    use crate::tensors::values;

    #[test]
    fn dropout_matches_its_reference() {
        crate::kernels::rowwise::assert_kernel_matches_reference(
            Dropout { key: 3, threshold: u32::MAX / 4, gain: 1.5 },
            [5, 37],
        );
    }

    #[test]
    fn dropout_keeps_the_mean_and_depends_on_its_key_alone() {
        let dropped = |key| values(&dropout(Tensor::ones([200, 200], &Device::flex()), 0.25, key));
        let zeros = dropped(1).iter().filter(|&&value| value == 0.0).count();
        assert!((9_700..10_300).contains(&zeros), "{zeros} of 40,000 were dropped");
        assert!((dropped(1).iter().sum::<f32>() / 40_000.0 - 1.0).abs() < 0.01);
        assert_eq!(dropped(1), dropped(1));
        assert_ne!(dropped(1), dropped(2));
    }
}
