//! The Hungarian method, by shortest augmenting paths. Tables are small, so one unit solves each.

use burn::tensor::{Int, Tensor};
use cubecl::prelude::*;

use super::buffer::{Buffer, DeviceTable};
use super::launch::{cube, each, place};

pub(in crate::kernels) fn assign(costs: &Tensor<2>, lengths: &[usize]) -> Tensor<1, Int> {
    let (costs, [rows, columns]) = (Buffer::of(costs), costs.dims());
    let ends = lengths.iter().scan(0, |end, &length| Some(std::mem::replace(end, *end + length as u32)));
    let bounds = DeviceTable::default().get(&costs, || ends.chain([rows as u32]).collect());
    let chosen = costs.empty([1, rows]);
    hungarian::launch(costs.client(), each(lengths.len()), cube(), costs.arg(), bounds.arg(), chosen.arg(), columns);
    chosen.tensor().reshape([rows]).int()
}

/// Rows and columns count from one here. Column 0 is where the path of each new row starts, and row 0 is none.
#[cube(launch)]
fn hungarian(costs: &[f32], bounds: &[u32], chosen: &mut [f32], #[comptime] columns: usize) {
    if place() + 1 >= bounds.len() {
        terminate!();
    }
    let first = bounds[place()] as usize;
    let size = comptime![columns + 1];
    let mut row_prices = Array::<f32>::new(size);
    let mut prices = Array::<f32>::new(size);
    let mut owners = Array::<usize>::new(size);
    // The shortest path to each column so far, the column before it on that path, and whether the path is final.
    let mut slack = Array::<f32>::new(size);
    let mut before = Array::<usize>::new(size);
    let mut reached = Array::<u32>::new(size);
    for column in 0..size {
        row_prices[column] = 0.0;
        prices[column] = 0.0;
        owners[column] = 0;
    }

    for row in 1..bounds[place() + 1] as usize - first + 1 {
        for column in 0..size {
            slack[column] = f32::max_value();
            before[column] = 0;
            reached[column] = 0;
        }
        owners[0] = row;
        let mut end = 0usize;
        // Each round reaches a new column whatever the costs are, so this ends even if they are not numbers.
        while owners[end] != 0 {
            reached[end] = 1;
            let owner = owners[end];
            let mut nearest = 0usize;
            for column in 1..size {
                if reached[column] == 0 {
                    let cost = costs[(first + owner - 1) * columns + column - 1] - row_prices[owner] - prices[column];
                    if cost < slack[column] {
                        slack[column] = cost;
                        before[column] = end;
                    }
                    nearest = select(nearest == 0 || slack[column] < slack[nearest], column, nearest);
                }
            }
            let step = slack[nearest];
            for column in 0..size {
                if reached[column] == 0 {
                    slack[column] -= step;
                } else {
                    row_prices[owners[column]] += step;
                    prices[column] -= step;
                }
            }
            end = nearest;
        }
        while end != 0 {
            owners[end] = owners[before[end]];
            end = before[end];
        }
    }

    for column in 1..size {
        if owners[column] != 0 {
            chosen[first + owners[column] - 1] = (column - 1) as f32;
        }
    }
}
