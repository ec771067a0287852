//! A picture with its camera and depth.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use worldflow::{Camera, DepthMap, Error};

use crate::{detached, json};

#[pyclass(frozen)]
pub struct View(pub worldflow::View);

#[derive(FromPyObject)]
enum Picture<'py> {
    Rgb(u32, u32, Bound<'py, PyBytes>),
    Content(Bound<'py, PyBytes>),
    Path(PathBuf),
}

/// What is wrong with bytes is no fault of any file.
fn as_request(error: Error) -> Error {
    Error::Request(error.to_string())
}

#[pymethods]
impl View {
    #[new]
    fn new(py: Python<'_>, picture: Picture<'_>, label: String) -> PyResult<Self> {
        let view = match picture {
            Picture::Rgb(width, height, rgb) => {
                let rgb = rgb.as_bytes();
                detached(py, |_| worldflow::View::from_rgb(width, height, rgb.to_vec(), label))
            }
            Picture::Content(content) => {
                let content = content.as_bytes();
                detached(py, |_| worldflow::View::from_bytes(content, label).map_err(as_request))
            }
            Picture::Path(path) => detached(py, |_| worldflow::View::open(path, label)),
        };
        view.map(Self)
    }

    /// `camera` is the JSON of one in a `capture.json`.
    fn with_camera(&self, py: Python<'_>, camera: &str, metric: bool) -> PyResult<Self> {
        let camera: Camera = detached(py, |_| {
            serde_json::from_str(camera).map_err(|fault| Error::Request(format!("the camera: {fault}")))
        })?;
        Ok(Self(self.0.clone().with_camera(if metric { camera } else { camera.without_scale() })))
    }

    fn with_depth(&self, py: Python<'_>, content: &[u8], scale: Option<f32>) -> PyResult<Self> {
        let depth = detached(py, |_| DepthMap::from_bytes(content, scale).map_err(as_request))?;
        Ok(Self(self.0.clone().with_depth(depth)))
    }

    fn rgb(&self) -> ((u32, u32), &[u8]) {
        (self.0.size(), self.0.rgb())
    }

    fn camera(&self) -> String {
        json(&self.0.camera())
    }

    /// Its size, and its metres as floats.
    fn depth(&self) -> Option<((u32, u32), Vec<u8>)> {
        self.0.depth().map(DepthMap::metres).map(|metres| (metres.dimensions(), bytes(metres)))
    }
}

pub fn bytes(floats: &[f32]) -> Vec<u8> {
    floats.iter().flat_map(|value| value.to_ne_bytes()).collect()
}
