//! Python's objects as options and masks.

use std::ffi::CString;

use hvx_shuffle::internals::{Settings, Shuffle};
use hvx_shuffle::{Lane, Mask};
use pyo3::exceptions::{PyUserWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFrozenSet, PyMapping, PySet, PyString, PyType};

use crate::raised;

/// As many axes as numpy allows. It also stops a list that holds itself.
const MAX_NESTING: usize = 64;
/// One more than any mask has, so that the library refuses it; an iterator may have no end.
const ENOUGH_LANES: usize = 256 * 128 + 1;

/// A value counts as its text, and a collection as the text of its items. `None` is the default.
pub fn settings(options: Option<&Bound<PyDict>>) -> PyResult<Settings> {
    let mut settings = Settings::default();
    for (name, value) in options.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        let words = match value.try_iter() {
            Ok(items) if !value.is_instance_of::<PyString>() => {
                items.map(|item| Ok(item?.to_string())).collect::<PyResult<_>>()?
            }
            _ => vec![word(&value)?],
        };
        settings.set(&name.to_string(), &words.join(",")).map_err(raised)?;
    }
    Ok(settings)
}

/// A class such as `numpy.uint16` counts as its name, if that says its width.
fn word(value: &Bound<PyAny>) -> PyResult<String> {
    let name = value.cast::<PyType>().ok().map(|class| class.name()).transpose()?;
    let sized = name.map(|name| name.to_string()).filter(|name| name.ends_with(char::is_numeric));
    Ok(sized.unwrap_or_else(|| value.to_string()))
}

pub fn shuffle(mask: &Bound<PyAny>, settings: &Settings) -> PyResult<Shuffle> {
    let py = mask.py();
    let Ok(text) = mask.cast::<PyString>() else {
        let mut lanes = Vec::new();
        flatten(mask, 0, settings, &mut lanes)?;
        return Mask::new(lanes, settings.layout).map(Shuffle::Mask).map_err(raised);
    };
    let text = text.to_str()?;
    let (shuffle, warnings) = py.detach(|| settings.read(text)).map_err(raised)?;
    warn(py, warnings)?;
    Ok(shuffle)
}

pub fn warn(py: Python, warnings: impl IntoIterator<Item: ToString>) -> PyResult<()> {
    for warning in warnings {
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(warning.to_string())?, 1)?;
    }
    Ok(())
}

/// Appends the lanes of `value`, with its last axis running fastest.
fn flatten(
    value: &Bound<PyAny>,
    depth: usize,
    settings: &Settings,
    lanes: &mut Vec<Lane>,
) -> PyResult<()> {
    if let Some(lane) = lane(value, lanes.len(), settings)?.filter(|_| depth > 0) {
        lanes.push(lane);
        return Ok(());
    }
    let is_no_sequence = value.is_instance_of::<PyString>()
        || value.is_instance_of::<PySet>()
        || value.is_instance_of::<PyFrozenSet>()
        || value.is_instance_of::<PyMapping>();
    let Some(items) = value.try_iter().ok().filter(|_| !is_no_sequence && depth < MAX_NESTING)
    else {
        let shown = value.repr()?.to_string();
        return Err(PyValueError::new_err(match depth {
            0 => format!("the mask is {shown:.40}; it must be text, a sequence or an array"),
            _ => format!(
                "lane {} is {shown:.40}; a lane is an index from 0, -1 or None (don't care), 'z' (zero) or 'fill(N)'",
                lanes.len()
            ),
        }));
    };
    for item in items {
        flatten(&item?, depth + 1, settings, lanes)?;
        if lanes.len() >= ENOUGH_LANES {
            break;
        }
    }
    Ok(())
}

/// Truth values are no lanes: an array of them selects, and would be misread as zeros and ones.
fn lane(value: &Bound<PyAny>, at: usize, settings: &Settings) -> PyResult<Option<Lane>> {
    if let Ok(word) = value.extract::<&str>() {
        let mask = Mask::parse(word, settings.layout).ok().filter(|mask| mask.lanes().len() == 1);
        return Ok(mask.and_then(|mask| mask.lanes().next()));
    }
    match value.extract::<i64>() {
        _ if value.is_none() => Ok(Some(Lane::Any)),
        Ok(index) if !value.is_instance_of::<PyBool>() => {
            settings.lane(at, index).map(Some).map_err(raised)
        }
        _ => Ok(None),
    }
}
