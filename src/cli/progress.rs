//! Draws the library's progress: a bar on a terminal, and plain lines in a log.

use std::io::{IsTerminal, stderr};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressStyle};
use worldflow::Event;
use worldflow_core::stage_name;

const LINE_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Display {
    current: Mutex<Option<Job>>,
}

struct Job {
    name: String,
    /// Draws nothing where there is no terminal.
    bar: ProgressBar,
    /// What was done when the job was first heard of, which says nothing of its pace.
    first: usize,
    last_line: Instant,
    /// What follows the time.
    detail: String,
}

impl Display {
    pub fn show(&self, event: Event) {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let print = |line: String| match &*current {
            Some(job) => job.bar.suspend(|| eprintln!("{line}")),
            None => eprintln!("{line}"),
        };
        match event {
            Event::Advanced { job, done, total, .. } => {
                current.take_if(|current| current.name != job);
                current.get_or_insert_with(|| Job::new(job, done)).advance(done, total);
            }
            Event::Resumed { stage, step, .. } => print(format!("resumed at {} step {step}", stage_name(stage))),
            Event::Updated { loss, .. } => current.iter_mut().for_each(|job| job.detail = format!(", loss {loss:.4}")),
            Event::Checked { stage, step, loss, is_best, .. } => {
                let best = if is_best { ", the best so far" } else { "" };
                print(format!("{} step {step}: dev loss {loss:.4}{best}", stage_name(stage)));
            }
            Event::Notice(message) => print(format!("note: {message}")),
            _ => {}
        }
    }
}

impl Job {
    fn new(name: String, done: usize) -> Self {
        let style =
            ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} {msg}").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_prefix(name.clone());
        Self { name, bar, first: done, last_line: Instant::now(), detail: String::new() }
    }

    fn advance(&mut self, done: usize, total: usize) {
        if self.bar.is_finished() {
            return;
        }
        let elapsed = self.bar.elapsed();
        let time = match (total.saturating_sub(done), done.saturating_sub(self.first)) {
            (0, _) => format!("done in {}", FormattedDuration(elapsed)),
            (_, 0) => String::new(),
            (left, measured) => format!("{} left", FormattedDuration(elapsed.mul_f64(left as f64 / measured as f64))),
        } + &self.detail;
        if !stderr().is_terminal() && (done >= total || self.last_line.elapsed() >= LINE_INTERVAL) {
            eprintln!("{}: {done}/{total} {time}", self.name);
            self.last_line = Instant::now();
        }
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
        self.bar.set_message(time);
        if done >= total {
            self.bar.finish();
        }
    }
}
