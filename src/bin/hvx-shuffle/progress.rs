//! Progress on a terminal, for anything that takes long.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Anything shorter is over before a bar could be read.
const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// Runs `work`, which advances the bar through so many masks.
pub fn counting<R>(masks: usize, work: impl FnOnce(&ProgressBar) -> R) -> R {
    shown(Some(masks as u64), "{bar:40} {pos}/{len} masks, {eta} left", work)
}

/// Runs a search, whose length cannot be known.
pub fn searching<R>(work: impl FnOnce() -> R) -> R {
    shown(None, "{spinner} searching, {elapsed}", |_| work())
}

fn shown<R>(length: Option<u64>, template: &str, work: impl FnOnce(&ProgressBar) -> R) -> R {
    let bar = &ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden());
    if !std::io::stderr().is_terminal() {
        return work(bar);
    }
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| bar.style()));
    std::thread::scope(|scope| {
        // Dropping the sender says that the work is over.
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        work(bar)
    })
}
