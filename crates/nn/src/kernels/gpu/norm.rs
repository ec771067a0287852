//! Root-mean-square and layer normalisation, which differ in whether a row's mean is taken off first.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{Share, cube, share, team_sum, teams};
use super::sums::column_sums;
use crate::kernels::Gain;
use crate::kernels::autodiff::with_backward;

pub(in crate::kernels) fn rms_norm(tracked: Tensor<2>, gain: &Gain, epsilon: f32) -> Tensor<2> {
    let x = Buffer::of(&tracked);
    let norm = match gain {
        Gain::All(factor) => Norm { factor: *factor, ..Norm::plain(x, epsilon) },
        Gain::Each(weight) => Norm { weight: Some(Buffer::of(weight)), ..Norm::plain(x, epsilon) },
    };
    with_backward([tracked], norm.forward(None).tensor(), move |upstream| [norm.backward(&Buffer::of(&upstream))])
}

pub(in crate::kernels) fn layer_norm<const D: usize>(x: Tensor<D>, affine: [Tensor<1>; 2], epsilon: f32) -> Tensor<D> {
    let (shape, [weight, bias]) = (x.dims(), affine.map(Tensor::unsqueeze));
    centred_rows([x.reshape([-1, shape[D - 1] as i32]), weight, bias], epsilon).reshape(shape)
}

fn centred_rows(inputs: [Tensor<2>; 3], epsilon: f32) -> Tensor<2> {
    let ([x, weight, bias], learns) = (inputs.each_ref().map(Buffer::of), inputs[1..].iter().any(Tensor::is_tracked));
    let norm = Norm { weight: Some(weight), is_centred: true, ..Norm::plain(x, epsilon) };
    with_backward(inputs, norm.forward(Some(&bias)).tensor(), move |upstream| {
        let of_input = norm.backward(&Buffer::of(&upstream));
        if !learns {
            return [of_input, upstream.clone(), upstream];
        }
        let of_each = Norm { weight: None, ..norm }.forward(None).tensor() * upstream.clone();
        let [of_weight, of_bias] = [of_each, upstream].map(|all| column_sums(&Buffer::of(&all)).tensor());
        [of_input, of_weight, of_bias]
    })
}

struct Norm {
    x: Buffer,
    weight: Option<Buffer>,
    factor: f32,
    epsilon: f32,
    is_centred: bool,
}

impl Norm {
    fn plain(x: Buffer, epsilon: f32) -> Self {
        Self { x, weight: None, factor: 1.0, epsilon, is_centred: false }
    }

    fn forward(&self, bias: Option<&Buffer>) -> Buffer {
        let (x, (count, team)) = (&self.x, teams(self.x.shape()));
        let (output, bias) = (x.empty(x.shape()), bias.map(Buffer::arg).into());
        norm_forward::launch(x.client(), count, cube(), self.rows(), bias, output.arg(), team);
        output
    }

    fn backward(&self, upstream: &Buffer) -> Tensor<2> {
        let (x, (count, team)) = (&self.x, teams(self.x.shape()));
        let gradient = x.empty(x.shape());
        norm_backward::launch(x.client(), count, cube(), self.rows(), upstream.arg(), gradient.arg(), team);
        gradient.tensor()
    }

    fn rows(&self) -> NormRowsLaunch {
        let weight = self.weight.as_ref().map(Buffer::arg).into();
        NormRowsLaunch::new(self.x.arg(), weight, self.x.shape()[1], self.factor, self.epsilon, self.is_centred)
    }
}

#[derive(CubeType, CubeLaunch)]
struct NormRows {
    x: Box<[f32]>,
    weight: ComptimeOption<Box<[f32]>>,
    columns: usize,
    factor: f32,
    epsilon: f32,
    #[cube(comptime)]
    is_centred: bool,
}

#[cube]
impl NormRows {
    /// What is taken off the row, and what it is then multiplied by.
    fn moments(&self, own: Share, #[comptime] team: usize) -> (f32, f32) {
        let mut mean = 0.0f32;
        if self.is_centred {
            for at in range_stepped(own.first, own.end, team) {
                mean += self.x[at];
            }
            mean = team_sum(mean, team) / self.columns as f32;
        }
        let mut squares = 0.0f32;
        for at in range_stepped(own.first, own.end, team) {
            squares += (self.x[at] - mean) * (self.x[at] - mean);
        }
        (mean, 1.0 / (team_sum(squares, team) / self.columns as f32 + self.epsilon).sqrt())
    }

    fn gain(&self, column: usize) -> f32 {
        #[comptime]
        match &self.weight {
            ComptimeOption::Some(weight) => weight[column],
            ComptimeOption::None => self.factor,
        }
    }
}

#[cube(launch)]
fn norm_forward(rows: &NormRows, bias: ComptimeOption<&[f32]>, output: &mut [f32], #[comptime] team: usize) {
    let own = share(output.len() / rows.columns, rows.columns, team);
    let (mean, scale) = rows.moments(own, team);
    for at in range_stepped(own.first, own.end, team) {
        let mut value = (rows.x[at] - mean) * scale * rows.gain(at - own.start);
        #[comptime]
        if let ComptimeOption::Some(bias) = &bias {
            value += bias[at - own.start];
        }
        output[at] = value;
    }
}

#[cube(launch)]
fn norm_backward(rows: &NormRows, upstream: &[f32], gradient: &mut [f32], #[comptime] team: usize) {
    let own = share(gradient.len() / rows.columns, rows.columns, team);
    let (mean, scale) = rows.moments(own, team);
    // The parts of the gradient that normalising undoes: along the row itself, and alike in all columns.
    let mut along = 0.0f32;
    let mut alike = 0.0f32;
    for at in range_stepped(own.first, own.end, team) {
        let part = upstream[at] * rows.gain(at - own.start);
        along += part * (rows.x[at] - mean) * scale;
        if rows.is_centred {
            alike += part;
        }
    }
    along = team_sum(along, team) * scale / rows.columns as f32;
    if rows.is_centred {
        alike = team_sum(alike, team) / rows.columns as f32;
    }
    for at in range_stepped(own.first, own.end, team) {
        gradient[at] = scale * (upstream[at] * rows.gain(at - own.start) - alike - (rows.x[at] - mean) * along);
    }
}
