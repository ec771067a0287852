//! Measures counts from cameras and depth, on simulated tables.
//!
//! `cargo run --release --example geometry_check -- <tables | next-view> [scenes] [first index]`

use std::ops::Range;

use worldflow::{Error, Grounds, Model, ModelOptions, Observation, Result, Simulator, SimulatorOptions};

const SEED: u64 = 0;
/// Width and depth, in metres.
const TABLES: [[f32; 2]; 7] = [[0.6, 0.5], [0.8, 0.8], [1.2, 0.6], [1.0, 1.0], [1.4, 0.8], [1.6, 0.7], [1.8, 1.0]];
const MOST_VIEWS: usize = 10;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let usage = || Error::Config("give `tables` or `next-view`, and then any number of scenes and first index".into());
    let number = |at: usize, usual| arguments.get(at).map_or(Ok(usual), |text| text.parse().map_err(|_| usage()));
    let (scenes, first): (usize, usize) = (number(1, 60)?, number(2, 0)?);
    let check = match arguments.first().map(String::as_str) {
        Some("tables") => tables,
        Some("next-view") => next_view,
        _ => return Err(usage()),
    };
    check(&ModelOptions::builtin().load(&|_| ())?, first..first + scenes)
}

/// Five random views of freestanding tables of other sizes than the benchmark's. A refused scene is in no share.
fn tables(model: &Model, scenes: Range<usize>) -> Result<()> {
    for (name, noise) in [("clean", 0.0), ("noisy", 1.0)] {
        let (mut equal, mut present_missed, mut missed, mut refusals) = (vec![], vec![], vec![], 0);
        for index in scenes.clone() {
            let [width, depth] = TABLES[index % TABLES.len()];
            let options = SimulatorOptions::new(SEED, index).freestanding(true).table(width, depth);
            let mut simulator =
                options.depth_noise(0.01 * noise, 0.1 * noise).pose_error(0.02 * noise, noise).build()?;
            let views = (0..5).map(|number| simulator.random_view(number)).collect::<Result<Vec<_>>>()?;
            let Some(grounds) = reported(index, model.observe(&views).and_then(|table| ask(&table, "mugs"))) else {
                refusals += 1;
                continue;
            };
            let gold = simulator.gold()?;
            for (category, truth) in simulator.truth() {
                let (ours, gold) = (grounds.counts[&category], gold[&category]);
                let misses = truth < ours.lower || ours.upper.is_some_and(|upper| truth > upper);
                missed.push(misses);
                if truth > 0 {
                    present_missed.push(misses);
                    equal.push((ours.lower, ours.upper) == (gold.lower, gold.upper));
                }
            }
        }
        let [equal, present_missed, missed] = [equal, present_missed, missed].map(|cases| share(&cases));
        println!("{name}: of present categories, {equal} equal gold and {present_missed} miss the true count");
        println!("  of all categories, {missed} miss it; {refusals} of {} scenes refused", scenes.len());
    }
    Ok(())
}

/// Views until a count that the first leaves open is exact. Every other table is freestanding.
fn next_view(model: &Model, scenes: Range<usize>) -> Result<()> {
    let mut runs = [vec![], vec![]];
    for index in scenes {
        let options = SimulatorOptions::new(SEED, index).freestanding(index % 2 == 1).fixed_lens();
        let mut simulator = options.build()?;
        let first = model.observe(&[simulator.random_view(0)?]).and_then(|table| ask(&table, "mugs"));
        let Some(first) = reported(index, first) else { continue };
        let is_open = |(name, truth): &(String, usize)| *truth > 0 && first.counts[name].upper.is_none();
        let open = Vec::from_iter(simulator.truth().into_iter().filter(is_open));
        let Some((category, truth)) = open.get(index % open.len().max(1)) else { continue };
        for (runs, follows) in runs.iter_mut().zip([true, false]) {
            let closed = reported(index, close(model, options.build()?, category, follows)).flatten();
            runs.push(closed.map(|(views, count)| (views, count == *truth)));
        }
    }
    let [followed, random] = [("next_view", &runs[0]), ("random", &runs[1])].map(|(name, runs)| {
        let views: usize = runs.iter().map(|run| run.map_or(MOST_VIEWS, |(views, _)| views)).sum();
        let (scenes, mean) = (runs.len(), views as f32 / runs.len() as f32);
        let failures = runs.iter().filter(|run| run.is_none()).count();
        let wrong = runs.iter().flatten().filter(|(_, is_right)| !is_right).count();
        let further = mean - 1.0;
        println!(
            "{name}: {mean:.2} views, {further:.2} after the first; of {scenes}, {failures} failed, {wrong} wrong"
        );
        mean
    });
    println!("ratio: {:.2}, and {:.2} without the first view", followed / random, (followed - 1.0) / (random - 1.0));
    Ok(())
}

/// How many views make the count exact, and that count.
fn close(model: &Model, mut simulator: Simulator, category: &str, follows: bool) -> Result<Option<(usize, usize)>> {
    let (mut table, mut next, plural) = (model.begin(), None, simulator.plural(category).unwrap_or(category));
    for number in 0..MOST_VIEWS {
        table.add(match next {
            Some(pose) if follows => simulator.view_from(pose)?,
            _ => simulator.random_view(number)?,
        })?;
        let grounds = ask(&table, plural)?;
        let count = grounds.counts[category];
        if count.upper == Some(count.lower) {
            return Ok(Some((number + 1, count.lower)));
        }
        next = grounds.next_view.and_then(|next| next.pose);
    }
    Ok(None)
}

fn ask(table: &Observation, plural: &str) -> Result<Grounds> {
    let answer = table.ask(&format!("How many {plural} are on the table?"))?;
    answer.grounds.ok_or_else(|| Error::Request("the answer has no evidence".into()))
}

fn reported<T>(scene: usize, result: Result<T>) -> Option<T> {
    result.inspect_err(|error| eprintln!("scene {scene}: {error}")).ok()
}

fn share(cases: &[bool]) -> String {
    let hits = cases.iter().filter(|&&case| case).count();
    format!("{:.1}% ({hits} of {})", 100.0 * hits as f32 / cases.len().max(1) as f32, cases.len())
}
