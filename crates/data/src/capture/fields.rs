//! The fields of a row, as people and spreadsheets write them.

use std::fmt::Display;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use worldflow_core::rows::Fields;

/// A JSON value that is read as text.
#[derive(Deserialize)]
#[serde(untagged, expecting = "it must be text, a number, true or false")]
pub(crate) enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Truth(bool),
}

/// Each field is removed as it is read, so that the unused ones remain.
pub(crate) struct RowFields<'a>(pub &'a mut Fields);

impl RowFields<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| !value.is_null())
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, String> {
        serde_json::from_value(self.0.remove(name).unwrap_or_default()).map_err(|error| format!("`{name}`: {error}"))
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>, String> {
        Ok(self.take::<Scalar>(name)?.map(String::from).filter(|text| !text.trim().is_empty()))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, String> {
        let parse = |text: String| text.trim().to_lowercase().parse().map_err(|error| format!("`{name}`: {error}"));
        self.text(name)?.map(parse).transpose()
    }

    /// Text stands for a list of one.
    pub fn list<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<Vec<T>>, String> {
        if let Some(one) = self.0.get_mut(name).filter(|one| one.is_string()) {
            *one = vec![one.take()].into();
        }
        self.take(name)
    }

    /// A list with an entry or a null for each of `count` images.
    pub fn each<T: DeserializeOwned + Clone>(&mut self, name: &str, count: usize) -> Result<Vec<Option<T>>, String> {
        let entries: Vec<Option<T>> = self.list(name)?.unwrap_or_else(|| vec![None; count]);
        let misfit =
            format!("it has {count} images and {} `{name}`; write null for an image that has none", entries.len());
        if entries.len() == count { Ok(entries) } else { Err(misfit) }
    }
}

impl From<Scalar> for String {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Text(text) => text,
            // As an `f64`, so that the 2.0 of a data frame reads as 2.
            Scalar::Number(number) => {
                number.as_f64().filter(|_| number.is_f64()).map_or(number.to_string(), |float| float.to_string())
            }
            Scalar::Truth(truth) => truth.to_string(),
        }
    }
}
