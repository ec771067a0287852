//! AdamW's step, and the lengths of gradients.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{UNITS, cube, cubes, each, place, team_sum};
use crate::kernels::Adam;

/// The cubes that share a vector. Their sums fill the 256 bytes to which a binding is aligned.
const PARTS: usize = 64;

pub(in crate::kernels) fn adam(step: Adam, values: &mut Tensor<1>, moments: [&mut Tensor<1>; 2], gradient: &Tensor<1>) {
    let [weight, mean, square, gradient] = [&*values, moments[0], moments[1], gradient].map(Buffer::of_vector);
    let outputs = [(); 3].map(|()| weight.empty(weight.shape()));
    let [new_weight, new_mean, new_square] = outputs.each_ref().map(Buffer::arg);
    let moment = |order: usize, old: &Buffer, new| {
        let beta = Adam::BETAS[order];
        MomentLaunch::new(old.arg(), new, beta as f32, (1.0 - beta) as f32, step.filled(order) as f32)
    };
    adam_step::launch(
        weight.client(),
        each(weight.elements()),
        cube(),
        weight.arg(),
        gradient.arg(),
        moment(0, &mean, new_mean),
        moment(1, &square, new_square),
        new_weight,
        step.kept() as f32,
        step.rate as f32,
    );
    [*values, *moments[0], *moments[1]] = outputs.map(|output| output.tensor().reshape([-1]));
}

#[derive(CubeType, CubeLaunch)]
struct Moment {
    old: Box<[f32]>,
    new: Box<[f32]>,
    of_old: f32,
    of_sample: f32,
    filled: f32,
}

#[cube]
impl Moment {
    fn average(&mut self, at: usize, sample: f32) -> f32 {
        let moment = self.old[at] * self.of_old + sample * self.of_sample;
        self.new[at] = moment;
        moment / self.filled
    }
}

#[cube(launch)]
fn adam_step(
    weight: &[f32],
    gradient: &[f32],
    mean: &mut Moment,
    square: &mut Moment,
    output: &mut [f32],
    kept: f32,
    rate: f32,
) {
    let at = place();
    if at < output.len() {
        let spread = square.average(at, gradient[at] * gradient[at]).sqrt() + comptime![Adam::EPSILON as f32];
        output[at] = weight[at] * kept - mean.average(at, gradient[at]) / spread * rate;
    }
}

/// Parts whose total is the sum of the squares of all `vectors`.
pub(in crate::kernels) fn squared_lengths(vectors: &[&Tensor<1>]) -> Tensor<1> {
    let parts = Buffer::of_vector(vectors[0]).empty([vectors.len(), PARTS]);
    for (row, vector) in vectors.iter().enumerate() {
        add_squares::launch(
            parts.client(),
            cubes(PARTS),
            cube(),
            Buffer::of_vector(vector).arg(),
            parts.row(row).arg(),
        );
    }
    parts.tensor().reshape([-1])
}

#[cube(launch)]
fn add_squares(x: &[f32], parts: &mut [f32]) {
    let mut sum = 0.0f32;
    for at in range_stepped(place(), x.len(), PARTS * UNITS) {
        sum += x[at] * x[at];
    }
    sum = team_sum(sum, UNITS);
    if UNIT_POS == 0 {
        parts[CUBE_POS] = sum;
    }
}
