//! What a pattern took from the words that it fits.

use super::grammar::ClauseKind;
use crate::evidence::{Category, Claim, Quantity, Region, Status};

/// What a slot was filled with.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum SlotValue {
    Claim(Claim),
    Quantity(Quantity),
    /// `None` is the whole table.
    Place(Option<Region>),
    Category(Category),
    Number(usize),
    Status(Status),
    View(usize),
    List(Vec<SlotValue>),
    /// A slot that takes no word, and only notes that its pattern matched.
    Flag,
}

/// The slots that one fit filled.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Slots(pub Vec<(&'static str, SlotValue)>);

impl Slots {
    pub fn get(&self, names: &[&str]) -> Option<&SlotValue> {
        self.0.iter().find(|(name, _)| names.contains(name)).map(|(_, value)| value)
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &SlotValue> {
        self.0.iter().filter(move |(own, _)| *own == name).map(|(_, value)| value)
    }

    /// Those of every list called `name`, each once.
    pub fn categories(&self, name: &str) -> Vec<Category> {
        let mut categories = Vec::new();
        for category in self.all(name).filter_map(|list| list.list(SlotValue::category)).flatten() {
            categories.extend((!categories.contains(&category)).then_some(category));
        }
        categories
    }

    /// The quarters that the question as a whole is about, apart from those that follow a noun of their own.
    pub fn regions(&self) -> impl Iterator<Item = Region> {
        self.all("place").filter_map(|place| if let SlotValue::Place(region) = place { *region } else { None })
    }

    pub fn list<T>(&self, name: &str, item: impl Fn(&SlotValue) -> Option<T>) -> Option<Vec<T>> {
        self.get(&[name])?.list(item)
    }

    /// What the slot `name`, or any slot for a noun, counts. A place of its own must not be at odds with another.
    pub fn quantity(&self, name: Option<&str>) -> Option<Quantity> {
        let names =
            name.as_ref().map_or(&["plural", "singular", "a_singular", "noun", "things"][..], std::slice::from_ref);
        let &SlotValue::Quantity(quantity) = self.get(names)? else { return None };
        match (self.regions().next(), quantity.region) {
            (Some(_), Some(_)) => None,
            (outer, own) => Some(Quantity { region: outer.or(own), ..quantity }),
        }
    }

    pub fn clause(&self, clause: ClauseKind) -> Option<Claim> {
        Some(match (clause, self.get(&["number"])) {
            (ClauseKind::Count(relation, Some(number)), _)
            | (ClauseKind::Count(relation, None), Some(&SlotValue::Number(number))) => {
                Claim::Count(self.quantity(None)?, relation, number)
            }
            (ClauseKind::Compare(relation), _) => {
                Claim::Compare(self.quantity(Some("left"))?, relation, self.quantity(Some("right"))?)
            }
            _ => return None,
        })
    }
}

impl SlotValue {
    pub fn list<T>(&self, item: impl Fn(&Self) -> Option<T>) -> Option<Vec<T>> {
        if let Self::List(items) = self { items.iter().map(item).collect() } else { None }
    }

    pub fn claim(&self) -> Option<Claim> {
        if let Self::Claim(claim) = self { Some(claim.clone()) } else { None }
    }

    pub fn category(&self) -> Option<Category> {
        if let Self::Category(category) = self { Some(*category) } else { None }
    }

    pub fn view(&self) -> Option<usize> {
        if let Self::View(view) = self { Some(*view) } else { None }
    }
}
