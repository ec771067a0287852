//! Rows of named cells, from Parquet or from a file of text.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::Value;
use worldflow_core::{Error, InFile, Result, files, rows};

use super::geometry;

/// The most megabytes in a line, which may hold its pictures in base64.
const ROW_MEGABYTES: u64 = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cell {
    /// A number or a truth value is its text too.
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Cell>),
    /// A null has no entry.
    Struct(Cells),
}

pub(super) type Cells = BTreeMap<String, Cell>;

pub(super) struct CellRow {
    /// Such as "line 3" or "row 3".
    pub place: String,
    pub cells: Cells,
    /// Those that give cameras and depth, with their numbers and with the nulls in their lists.
    pub geometry_fields: rows::Fields,
}

pub(super) fn read_rows(path: &Path) -> Result<Vec<CellRow>> {
    let file = files::open(path).in_file(path)?;
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet")) {
        let reader = SerializedFileReader::new(file).in_file(path)?;
        let rows = reader.get_row_iter(None).in_file(path)?.zip(1..);
        return rows.map(|(row, number)| Ok(CellRow::of_parquet(&row.in_file(path)?, number))).collect();
    }
    let row = |row: std::io::Result<rows::Row>| {
        let rows::Row { place, fields, .. } = row.in_file(path)?;
        let fields = fields.map_err(|fault| Error::file(path, format!("{place}: {fault}")))?;
        let geometry = geometry::FIELDS.into_iter().filter_map(|name| Some((name.into(), fields.get(name)?.clone())));
        Ok(CellRow { place, geometry_fields: geometry.collect(), cells: Cell::of_fields(fields) })
    };
    rows::rows(path, BufReader::new(file), ROW_MEGABYTES).in_file(path)?.map(row).collect()
}

/// Text, a number or a truth value, as text.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        // As an `f64`, so that the 2.0 of a data frame reads as 2.
        Value::Number(number) if number.is_f64() => number.as_f64().map(|number| number.to_string()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn fields(row: &parquet::record::Row) -> Cells {
    row.get_column_iter().filter_map(|(name, field)| Some((name.clone(), Cell::of_parquet(field)?))).collect()
}

fn json(field: &Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Str(text) => text.as_str().into(),
        Field::Float(number) => (*number).into(),
        Field::Double(number) => (*number).into(),
        Field::ListInternal(list) => list.elements().iter().map(json).collect(),
        Field::Group(row) => row.get_column_iter().map(|(name, field)| (name.clone(), json(field))).collect(),
        other => other.to_string().parse().unwrap_or_else(|_| other.to_string().into()),
    }
}

impl CellRow {
    fn of_parquet(row: &parquet::record::Row, number: usize) -> Self {
        let geometry = row.get_column_iter().filter(|(name, _)| geometry::FIELDS.contains(&name.as_str()));
        let geometry_fields = geometry.map(|(name, field)| (name.clone(), json(field))).collect();
        Self { place: format!("row {number}"), cells: fields(row), geometry_fields }
    }
}

impl Cell {
    /// Its items, or else itself.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    fn of_fields(fields: rows::Fields) -> Cells {
        fields.into_iter().filter_map(|(name, value)| Some((name, Self::of_json(value)?))).collect()
    }

    fn of_json(value: Value) -> Option<Self> {
        Some(match value {
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(items.into_iter().filter_map(Self::of_json).collect()),
            Value::Object(fields) => Self::Struct(Self::of_fields(fields)),
            other => Self::Text(scalar(&other)?),
        })
    }

    fn of_parquet(field: &Field) -> Option<Self> {
        Some(match field {
            Field::Null => return None,
            Field::Str(text) => Self::Text(text.clone()),
            Field::Float(number) => Self::Text(number.to_string()),
            Field::Double(number) => Self::Text(number.to_string()),
            Field::Bytes(bytes) => Self::Bytes(bytes.data().into()),
            Field::ListInternal(list) => Self::List(list.elements().iter().filter_map(Self::of_parquet).collect()),
            Field::Group(row) => Self::Struct(fields(row)),
            other => Self::Text(other.to_string()),
        })
    }
}
