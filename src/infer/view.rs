//! A labelled photograph.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use glam::Vec3;
use image::RgbImage;
use worldflow_core::{Error, Result, picture};
use worldflow_data::scene::{TABLE_OUT_OF_VIEW, check_against_table};
use worldflow_geometry::{Camera, DepthMap, Projection};
use worldflow_reason::evidence::{REFERENCE_LABEL, numbered_labels};

/// The most views in any one question, and the most characters in a label.
const MOST_VIEWS: usize = 256;
const LONGEST_LABEL: usize = 1000;

/// A photograph of the table, with the label by which questions name it.
///
/// The label `Reference` marks a picture of the empty table that shows its regions. Only the language model sees it,
/// and it is not counted among the views.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub(crate) image: Arc<RgbImage>,
    pub(super) label: String,
    pub(super) camera: Option<Camera>,
    pub(super) depth: Option<DepthMap>,
}

// A camera with a value that is not a number is refused wherever it is used.
impl Eq for View {}

impl View {
    /// Reads a JPEG, PNG, HEIC, WebP, TIFF, GIF or BMP file, upright by its EXIF orientation.
    pub fn open(path: impl AsRef<Path>, label: impl Into<String>) -> Result<Self> {
        Self::new(picture::open(path.as_ref())?, label.into())
    }

    /// Decodes the content of such a file.
    pub fn from_bytes(content: &[u8], label: impl Into<String>) -> Result<Self> {
        let label = label.into();
        Self::new(picture::decode(label.as_ref(), content)?, label)
    }

    /// Takes 8-bit red, green and blue, row by row from the top.
    pub fn from_rgb(width: u32, height: u32, pixels: Vec<u8>, label: impl Into<String>) -> Result<Self> {
        let (label, length) = (label.into(), pixels.len());
        match RgbImage::from_raw(width, height, pixels).filter(|image| image.pixels().len() * 3 == length) {
            Some(image) => Self::new(image, label),
            None => Err(Error::Request(format!("{label}: {length} bytes are not {width} by {height} RGB pixels"))),
        }
    }

    /// Reads several files, with one distinct label each or with none, which stands for `View 1`, `View 2` and so on.
    pub fn open_all(paths: &[impl AsRef<Path>], labels: &[String]) -> Result<Vec<Self>> {
        check_count(paths.len(), MOST_VIEWS, "a model")?;
        let numbered = numbered_labels(paths.len());
        let labels = if labels.is_empty() { &numbered } else { labels };
        if labels.len() != paths.len() {
            let counts = format!("there are {} views and {} labels", paths.len(), labels.len());
            return Err(Error::Request(format!("{counts}; label every view or none")));
        }
        let views =
            paths.iter().zip(labels).map(|(path, label)| Self::open(path, label)).collect::<Result<Vec<_>>>()?;
        check(&views).map(|()| views)
    }

    pub(crate) fn new(image: RgbImage, label: String) -> Result<Self> {
        if label.trim().is_empty() {
            return Err(Error::Request("a view's label is empty; give it one such as \"View 1\"".into()));
        }
        if label.chars().nth(LONGEST_LABEL).is_some() {
            let message = format!("a view's label is longer than the limit of {LONGEST_LABEL} characters");
            return Err(Error::Request(message));
        }
        if image.is_empty() {
            return Err(Error::Request(format!("{label} has no pixels")));
        }
        Ok(Self { image: image.into(), label, camera: None, depth: None })
    }

    /// Gives it the camera that took it. All the cameras of a table must be in one world.
    #[must_use]
    pub fn with_camera(self, camera: Camera) -> Self {
        Self { camera: Some(camera), ..self }
    }

    /// Gives it depth, which must be aligned to the picture. It also needs a camera.
    #[must_use]
    pub fn with_depth(self, depth: DepthMap) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Its camera and depth, checked against the picture and against the corners of any `area`.
    pub(super) fn projection(&self, area: Option<[Vec3; 4]>) -> Result<Option<Projection>> {
        let (width, height) = self.image.dimensions();
        let Some(camera) = &self.camera else {
            let lacking =
                "it has depth and no camera; give its `intrinsics`, and for a lone view the identity as `pose`";
            return self.depth.as_ref().map_or(Ok(None), |_| Err(self.fault(lacking)));
        };
        let projection = camera.projection(width, height).map_err(|fault| self.fault(&fault))?;
        let shape = self.depth.iter().try_for_each(|depth| depth.check_shape(width, height));
        shape.map_err(|fault| self.fault(&format!("its depth {fault}")))?;
        match area.map(|corners| check_against_table(&projection, corners, self.depth.as_ref())) {
            Some(Err(fault)) if fault != TABLE_OUT_OF_VIEW => Err(self.fault(&fault)),
            _ => Ok(Some(projection)),
        }
    }

    pub(super) fn fault(&self, fault: &str) -> Error {
        Error::Request(format!("{}: {fault}", self.label))
    }

    /// What questions call this view.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its width and height, when upright.
    pub fn size(&self) -> (u32, u32) {
        self.image.dimensions()
    }

    /// Its pixels, as [`Self::from_rgb`] takes them.
    pub fn rgb(&self) -> &[u8] {
        &self.image
    }

    /// The camera that it was given.
    pub fn camera(&self) -> Option<&Camera> {
        self.camera.as_ref()
    }

    /// The depth that it was given.
    pub fn depth(&self) -> Option<&DepthMap> {
        self.depth.as_ref()
    }

    pub(crate) fn is_evidence(&self) -> bool {
        self.label != REFERENCE_LABEL
    }
}

pub(super) fn check_count(count: usize, most: usize, taker: &str) -> Result<()> {
    let refusal = || format!("{count} views were given, and {taker} takes at most {most}; keep those that differ most");
    if count <= most { Ok(()) } else { Err(Error::Request(refusal())) }
}

pub(crate) fn check(views: &[View]) -> Result<()> {
    check_count(views.len(), MOST_VIEWS, "a model").and_then(|()| check_labels(views))
}

pub(super) fn check_labels(views: &[View]) -> Result<()> {
    if views.is_empty() {
        return Err(Error::Request("there is no view; give at least one".into()));
    }
    let mut labels = HashSet::new();
    match views.iter().find(|view| !labels.insert(&view.label)) {
        Some(view) => Err(Error::Request(format!("two views are labelled {:?}; labels must differ", view.label))),
        None => Ok(()),
    }
}
