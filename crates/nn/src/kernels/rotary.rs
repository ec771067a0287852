//! Rotary position embedding.

use std::sync::Arc;

use burn::tensor::Tensor;

use super::rowwise::Kernel;

/// The rotations of a run of tokens. Element `j` of a head is paired with element `j + half`, and those
/// past the pairs stay as they are.
#[derive(Clone, Debug)]
pub struct Rotary {
    pub(super) half: usize,
    pub(super) head_width: usize,
    /// `[tokens, half]` each.
    pub(super) cosines: Arc<[f32]>,
    pub(super) sines: Arc<[f32]>,
    #[cfg(feature = "wgpu")]
    pub(super) table: super::gpu::DeviceTable,
}

impl Rotary {
    /// `angles` is `[tokens, half]`, in radians.
    pub fn new(angles: &[f32], half: usize, head_width: usize) -> Self {
        Self {
            half,
            head_width,
            cosines: angles.iter().map(|angle| angle.cos()).collect(),
            sines: angles.iter().map(|angle| angle.sin()).collect(),
            #[cfg(feature = "wgpu")]
            table: Default::default(),
        }
    }

    /// Rotates `[tokens, heads * head_width]`.
    pub fn rotate(&self, x: Tensor<2>) -> Tensor<2> {
        on_gpu!(x, rotate(x, self));
        self.clone().apply([x])
    }

    #[inline(always)]
    fn turn(&self, row: usize, direction: f32, input: &[f32], output: &mut [f32]) {
        let half = self.half;
        let (cosines, sines) = (&self.cosines[row * half..][..half], &self.sines[row * half..][..half]);
        for (input, output) in input.chunks_exact(self.head_width).zip(output.chunks_exact_mut(self.head_width)) {
            output[2 * half..].copy_from_slice(&input[2 * half..]);
            let ((x, y), (new_x, new_y)) = (input.split_at(half), output.split_at_mut(half));
            for j in 0..half {
                new_x[j] = x[j] * cosines[j] - y[j] * sines[j] * direction;
                new_y[j] = y[j] * cosines[j] + x[j] * sines[j] * direction;
            }
        }
    }
}

impl Kernel<1> for Rotary {
    const IS_LINEAR: bool = true;

    #[cfg(test)]
    fn portable(&self, [input]: [Tensor<2>; 1]) -> Tensor<2> {
        let ([tokens, width], half) = (input.dims(), self.half);
        let tensor =
            |table: &Arc<[f32]>| crate::tensors::floats(table.to_vec(), [tokens, 1, half], &input.device().inner());
        let [cos, sin] = [&self.cosines, &self.sines].map(tensor);
        let heads = input.reshape([tokens, width / self.head_width, self.head_width]);
        let (x, y) = (heads.clone().narrow(2, 0, half), heads.clone().narrow(2, half, half));
        let mut turned = vec![x.clone() * cos.clone() - y.clone() * sin.clone(), y * cos + x * sin];
        turned.extend((2 * half < self.head_width).then(|| heads.narrow(2, 2 * half, self.head_width - 2 * half)));
        Tensor::cat(turned, 2).reshape([tokens, width])
    }

    #[inline(always)]
    fn forward(&self, row: usize, [input]: [&[f32]; 1], output: &mut [f32]) {
        self.turn(row, 1.0, input, output);
    }

    #[inline(always)]
    fn backward(&self, _: usize, row: usize, _: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        self.turn(row, -1.0, upstream, gradient);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rotation_matches_its_reference() {
        let angles: Vec<f32> = (0..5 * 4).map(|step| step as f32 * 0.7).collect();
        for head_width in [8, 12] {
            crate::kernels::rowwise::assert_kernel_matches_reference(
                super::Rotary::new(&angles, 4, head_width),
                [5, 24],
            );
        }
    }
}
