//! The questions of OneScene-Bench (arXiv 2610.38926). They ask what the views show when they are joined, and not what
//! may still be hidden.

use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::{Answer, Category, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Joint {
    /// How many distinct objects of the category do the views show?
    Count(Category),
    /// Can the views be of one unchanged scene?
    Consistent,
    /// To which of the others is the anchor closer?
    Closer { anchor: Category, others: [Category; 2] },
}

/// What some views show together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrangement {
    /// Each distinct object, with its place on the table if that is known.
    pub objects: Vec<(Category, Option<Vec2>)>,
    /// What may be there, with the likeliest first. A question that speaks of "the mug" makes one likely enough.
    pub suspected: Vec<(Category, Option<Vec2>)>,
    /// `None` if the views cannot be compared.
    pub is_consistent: Option<bool>,
}

impl Joint {
    pub fn run(self, arrangement: &Arrangement) -> Answer {
        match self {
            Self::Count(category) => Answer::Number(arrangement.places(category).count()),
            Self::Consistent => Answer::Status(match arrangement.is_consistent {
                Some(true) => Status::True,
                Some(false) => Status::False,
                None => Status::Undetermined,
            }),
            Self::Closer { anchor, others } => Answer::Category(arrangement.closer(anchor, others)),
        }
    }

    pub fn categories(self) -> Vec<Category> {
        match self {
            Self::Count(category) => vec![category],
            Self::Consistent => vec![],
            Self::Closer { anchor, others: [one, other] } => vec![anchor, one, other],
        }
    }
}

impl Arrangement {
    fn places(&self, category: Category) -> impl Iterator<Item = Option<Vec2>> {
        self.objects.iter().filter(move |object| object.0 == category).map(|object| object.1)
    }

    /// Where a name fits several objects, the answer must be the same whichever is meant.
    fn closer(&self, anchor: Category, others: [Category; 2]) -> Option<Category> {
        let places = |category| match self.places(category).next() {
            Some(_) => self.places(category).collect(),
            None => Some(vec![self.suspected.iter().find(|suspect| suspect.0 == category)?.1?]),
        };
        let (anchors, places) = (places(anchor)?, [places(others[0])?, places(others[1])?]);
        let wins = |side: usize| {
            anchors.iter().all(|anchor| {
                let distances = |side: usize| places[side].iter().map(|place| place.distance(*anchor));
                distances(side).all(|own| distances(1 - side).all(|other| own < other))
            })
        };
        [0, 1].into_iter().find(|&side| wins(side)).map(|side| others[side])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closeness_is_told_only_if_every_object_that_is_meant_agrees() {
        let [mug, pen, book] = [0, 1, 2].map(Category);
        let closer = |more: &[(Category, Option<f32>)]| {
            let all = [(mug, Some(0.0)), (pen, Some(0.2))].into_iter().chain(more.iter().copied());
            let objects = all.map(|(category, x)| (category, x.map(|x| Vec2::X * x))).collect();
            Arrangement { objects, ..Default::default() }.closer(mug, [pen, book])
        };
        assert_eq!([closer(&[(book, Some(-0.3))]), closer(&[(book, Some(-0.1))])], [Some(pen), Some(book)]);
        assert_eq!(closer(&[(book, Some(0.4)), (book, Some(-0.3))]), Some(pen));
        assert_eq!([closer(&[(book, Some(0.4)), (book, Some(-0.1))]), closer(&[(book, None)]), closer(&[])], [None; 3]);
    }

    #[test]
    fn a_name_that_fits_no_sure_object_means_the_likeliest_suspect() {
        let [mug, pen, book] = [0, 1, 2].map(Category);
        let at = |(category, x): (Category, f32)| (category, Some(Vec2::X * x));
        let suspected = [(pen, 0.01), (book, 0.1), (book, 0.4)].map(at).into();
        let arrangement =
            Arrangement { objects: [(mug, 0.0), (pen, 0.2)].map(at).into(), suspected, is_consistent: None };
        assert_eq!(arrangement.closer(mug, [pen, book]), Some(book));
    }
}
