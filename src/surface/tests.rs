use glam::{Mat3, Vec2};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::plane::{self, SITES, TABLE};
use super::*;
use crate::bits::Bits;
use crate::evidence::{Category, Census, CountInterval, Region, ViewSet};
use crate::random::{Rng, Seed};

const CATEGORIES: usize = 2;
const MUG: Category = Category(0);

/// A mug with these odds.
pub(crate) fn mug(x: f32, y: f32, odds: f32) -> Detection {
    let spot = Some(Spot { position: Vec2::new(x, y), spread: 0.005 });
    Detection {
        bounds: Bounds::around([0.5 + x, 0.5 - y, 0.1, 0.2]),
        odds: vec![odds, -9.0],
        spot,
        tint: Tint::default(),
    }
}

/// A placed view, from the logit that each category could hide at each point.
pub(crate) fn placed(detections: Vec<Detection>, hidden: impl Fn(Vec2) -> f32) -> Reading {
    let logits = (0..SITES).map(plane::position).map(hidden).collect::<Vec<_>>().repeat(CATEGORIES);
    let placement = Placement::new(0.01, &[logits, vec![-9.0; SITES]].concat());
    Reading { placement: Some(placement), ..unplaced(detections) }
}

pub(crate) fn unplaced(detections: Vec<Detection>) -> Reading {
    Reading { detections, placement: None, guess: None, is_familiar: true, untrained: 0 }
}

fn point(rng: &mut Rng) -> Vec2 {
    Vec2::new(rng.random_range(-0.5..0.5), rng.random_range(-0.5..0.5)) * TABLE
}

/// Noisy views of a few objects, many of them close together. Some are missed, misnamed or doubtful.
fn random_case(rng: &mut Rng) -> Case {
    let objects: Vec<(usize, Vec2)> =
        (0..rng.random_range(0..8)).map(|_| (rng.random_range(0..CATEGORIES), point(rng) * 0.6)).collect();
    let mut view = || {
        let (shade, reach) = (point(rng), rng.random_range(0.0..0.4));
        let seen =
            objects.iter().filter(|(_, position)| position.distance(shade) > reach).map(|&(category, position)| {
                let odds = (0..CATEGORIES)
                    .map(|other| rng.random_range(-3.0..3.0) + if other == category { 3.0 } else { -4.0 });
                let (odds, position) = (odds.collect(), position + point(rng) * 0.12);
                Detection {
                    odds,
                    spot: Some(Spot { position, spread: rng.random_range(0.002..0.02) }),
                    ..mug(0.0, 0.0, 0.0)
                }
            });
        let seen: Vec<Detection> = seen.collect();
        match rng.random_range(0..6) {
            0 => Reading { is_familiar: rng.random(), ..unplaced(seen) },
            _ => placed(seen, |site| 30.0 * (reach - site.distance(shade))),
        }
    };
    let readings: Vec<Reading> = (0..4).map(|_| view()).collect();
    let truth: Vec<usize> =
        (0..CATEGORIES).map(|category| objects.iter().filter(|object| object.0 == category).count()).collect();
    let gold = || truth.iter().map(|&count| [count, 0, 0, 0].map(CountInterval::exactly)).collect();
    Case { readings, sets: ViewSet::lattice(4).into_iter().map(|views| (views, gold())).collect(), truth }
}

fn random_cases(seed: u64, count: usize) -> Vec<Case> {
    (0..count).map(|case| random_case(&mut Seed::new(seed).at(case).rng())).collect()
}

fn counts(census: Census) -> Vec<CountInterval> {
    [census.total()].into_iter().chain(census.regions).collect()
}

#[test]
fn an_untrained_category_is_counted_across_placed_views_at_the_detectors_threshold_and_never_closes() {
    let view = |x: f32| {
        let mut reading = placed(vec![mug(0.2, 0.2, 5.0), mug(-0.2, 0.2, 0.0)], |_| -9.0);
        reading.add_untrained([CATEGORIES, 1], vec![Detection { odds: vec![0.0], ..mug(x, -0.2, 0.0) }]);
        reading
    };
    let merged = Merged::new(&[view(-0.3), view(0.3), view(0.3)], &Thresholds::default());
    let counts = [0, 1, 2].map(|category| merged.count(ViewSet::all(3), Category(category)));
    assert_eq!(counts, [CountInterval::at_least(1), CountInterval::exactly(0), CountInterval::at_least(2)]);
}

#[test]
fn the_laws_hold_at_every_risk() {
    let calibration = Calibration::on(&random_cases(0, 40));
    let at = |risk| calibration.at_risk(risk).unwrap_or_else(Thresholds::vacuous);
    let all_thresholds = [Thresholds::default(), calibration.thresholds, at(0.3), at(0.1), at(0.05), at(1e-3)];
    let (rng, mut closed) = (&mut Seed::new(1).rng(), 0);
    for (Case { readings, .. }, thresholds) in random_cases(1, 240).iter().zip(all_thresholds.iter().cycle()) {
        let merged = Merged::new(readings, thresholds);
        for (views, category) in
            ViewSet::lattice(4).into_iter().flat_map(|views| [0, 1].map(|at| (views, Category(at))))
        {
            let census = merged.census(views, category);
            assert_eq!(census.total(), merged.count(views, category));
            assert!(census.regions.iter().map(|count| count.lower).sum::<usize>() <= census.confirmed);
            closed += usize::from(census.total().is_exact());

            let mut again: Vec<usize> = views.iter().flat_map(|view| vec![view; rng.random_range(1..=3)]).collect();
            again.shuffle(rng);
            let repeated = Merged::new(again.iter().map(|&view| &readings[view]), thresholds);
            assert_eq!(repeated.census(ViewSet::all(again.len()), category), census, "order and repeats");

            for more in (0..4).map(|view| merged.census(views.with(view), category)) {
                for (before, after) in counts(census).into_iter().zip(counts(more)) {
                    assert!(after.lower >= before.lower, "a lower bound fell");
                    assert!(after.is_exact() || !before.is_exact(), "a closed count reopened");
                }
            }
        }
        assert_eq!(merged.objects(MUG).0.len(), merged.count(ViewSet::all(4), MUG).lower);
    }
    assert!(closed > 1000, "only {closed} counts were closed");
}

#[test]
fn a_risk_holds_on_other_scenes_and_one_too_low_for_the_scenes_is_not_promised() {
    let (calibration, others) = (Calibration::on(&random_cases(2, 100)), random_cases(3, 300));
    assert!(Marks::of(&others, &Thresholds::default()).all_outside().share() > 0.06);
    let marks = Marks::of(&others, &calibration.at_risk(0.05).unwrap());
    assert!(marks.outside.iter().all(|rate| rate.share() <= 0.05) && marks.exact.hits > 0, "{marks:?}");
    assert_eq!((calibration.at_risk(0.009), Calibration::on(&[]).at_risk(0.9)), (None, None));
}

#[test]
fn position_tells_objects_apart_and_a_view_that_is_not_placed_tells_only_its_own() {
    let readings = [
        placed(vec![mug(-0.2, 0.1, 5.0), mug(0.2, 0.1, 5.0)], |site| -site.y * 99.0),
        placed(vec![mug(0.21, 0.11, 5.0), mug(0.2, -0.2, 5.0), mug(0.7, 0.0, 5.0)], |site| site.y * 99.0),
        unplaced(vec![mug(0.0, 0.0, 5.0); 2]),
        unplaced(vec![mug(0.0, 0.0, 5.0); 4]),
    ];
    let merged = Merged::new(&readings, &Thresholds::default());
    let count = |views: &[usize]| merged.count(views.iter().copied().collect(), MUG);
    assert_eq!([count(&[0]), count(&[2]), count(&[0, 2])], [CountInterval::at_least(2); 3]);
    assert_eq!([count(&[0, 1]), count(&[0, 1, 2])], [CountInterval::exactly(3); 2]);
    assert_eq!(merged.census(ViewSet::single(0), MUG).regions[Region::BackLeft as usize], CountInterval::exactly(1));
    assert_eq!(merged.contradiction(&ViewSet::lattice(4), ViewSet::all(4), MUG), Some(ViewSet::all(2)));

    let three = Merged::new(&readings[..3], &Thresholds::default());
    let (objects, unmatched) = three.objects(MUG);
    let mut views: Vec<Vec<usize>> =
        objects.iter().map(|object| object.0.iter().map(|seen| seen.0).collect()).collect();
    views.sort();
    assert_eq!((views, unmatched.len()), (vec![vec![0], vec![0, 1], vec![1]], 2));
    assert_eq!(three.contradiction(&ViewSet::lattice(3), ViewSet::all(3), MUG), None);
}

#[test]
fn a_doubtful_detection_keeps_its_category_open_until_another_view_sees_its_place() {
    let readings = [placed(vec![mug(0.2, 0.1, 0.0)], |_| -9.0), placed(vec![], |_| -9.0)];
    let (merged, first) = (Merged::new(&readings, &Thresholds::default()), ViewSet::single(0));
    assert_eq!(
        [merged.count(first, MUG), merged.count(first, Category(1))],
        [CountInterval::at_least(0), CountInterval::exactly(0)]
    );
    assert!(!merged.is_hidden(first, MUG.into()) && merged.count(ViewSet::all(2), MUG).is_exact());
}

#[test]
fn views_vote_on_objects_and_two_that_are_each_hidden_from_the_other_view_stay_two() {
    let count = |readings: &[&Reading]| consensus(readings, &Thresholds::default()).objects.len();
    let (sure, bare) = (placed(vec![mug(0.2, 0.1, 6.0)], |_| -9.0), placed(vec![], |_| -9.0));
    let with_phantom = placed(vec![mug(0.21, 0.1, 6.0), mug(-0.3, 0.0, 3.0)], |_| -9.0);
    assert_eq!([count(&[&with_phantom]), count(&[&with_phantom, &sure, &sure])], [2, 1]);
    assert_eq!([count(&[&sure, &sure, &sure, &bare]), count(&[&sure, &unplaced(vec![mug(0.0, 0.0, 5.0); 3])])], [1, 3]);

    let sides = |hides: f32| {
        let mugs = |side: f32| vec![mug(0.04 * side, 0.1, 6.0), mug(0.0, -0.2, 6.0)];
        [-1.0, 1.0].map(|side| placed(mugs(side), move |site| hides * -side * site.x - 9.0))
    };
    assert_eq!([count(&sides(0.0).each_ref()), count(&sides(900.0).each_ref())], [2, 3]);
}

#[test]
fn a_faint_object_counts_beside_a_faint_one_of_its_kind_and_not_beside_a_clear_one() {
    let count = |other| {
        let view = placed(vec![mug(0.2, 0.1, other), mug(-0.2, 0.1, -0.5)], |_| -9.0);
        consensus(&[&view], &Thresholds::default()).objects.len()
    };
    assert_eq!([2.5, 9.0, 0.5].map(count), [2, 1, 0]);
}

#[test]
fn an_error_that_all_of_a_views_positions_share_doubles_nothing_and_clashes_with_nothing() {
    let row = |x: f32| placed([-0.3, 0.0, 0.24].map(|own| mug(own + x, own / 2.0, 7.0)).into(), |_| -9.0);
    let (views, thresholds) = ([row(0.0), row(0.13)], Thresholds::default());
    let objects = consensus(&views.each_ref(), &thresholds).objects;
    assert!(objects.len() == 3 && objects.iter().any(|one| one.1.unwrap().distance(Vec2::X * 0.065) < 0.005));
    assert_eq!(clash(&views.each_ref(), &thresholds), None);
}

#[test]
fn a_guessed_placement_joins_views_only_where_their_objects_bear_it_out_and_never_raises_a_bound() {
    let view = |xs: &[f32]| placed(xs.iter().map(|&x| mug(x, x * x, 7.0)).collect(), |_| 9.0);
    let (sure, thresholds) = (view(&[-0.4, -0.1, 0.1]), Thresholds::default());
    let outcome = |xs: &[f32]| {
        let Reading { detections, placement, .. } = view(xs);
        let both = [&sure, &Reading { guess: placement, ..unplaced(detections) }];
        let bound = Merged::new(both, &thresholds).count(ViewSet::all(2), MUG).lower;
        (consensus(&both, &thresholds).objects.len(), can_compare(&both, &thresholds), bound)
    };
    assert_eq!([outcome(&[-0.1, 0.1, 0.4]), outcome(&[0.1, 0.4])], [(4, true, 3), (3, false, 3)]);
}

#[test]
fn an_object_clashes_with_bare_table_or_another_kind_and_not_with_hidden_space() {
    let shows = placed(vec![mug(0.2, 0.1, 7.0)], |_| -9.0);
    let with =
        |other: Reading| clash(&[&shows, &other], &Thresholds::default()).map(|clash| (clash.category, clash.views));
    let pen = Detection { odds: vec![-12.0, 4.0], ..mug(0.2, 0.1, 0.0) };
    assert_eq!([with(placed(vec![], |_| -9.0)), with(placed(vec![pen], |_| -9.0))], [Some((MUG, [0, 1])); 2]);
    assert!(with(placed(vec![mug(-0.1, 0.1, 7.0)], |_| -9.0)).is_some());
    let innocent =
        [placed(vec![mug(0.22, 0.11, -1.0)], |_| -9.0), placed(vec![], |site| 99.0 * site.x), unplaced(vec![])];
    assert_eq!(innocent.map(with), [None; 3]);
}

#[test]
fn a_homography_is_found_despite_outliers_and_not_from_a_line_or_a_mirror() {
    let truth = Homography::new(Mat3::from_cols_array(&[0.9, 0.15, 0.1, 0.5, -0.3, 0.7, 0.5, 0.55, 1.0]));
    let rng = &mut Seed::new(0).rng();
    let one = |number: usize| {
        let (table, noise) = (point(rng), point(rng) * if number.is_multiple_of(5) { 0.5 } else { 0.02 });
        Match { image: truth.in_image(table).unwrap(), table: table + noise, spread: Vec2::splat(0.01), weight: 1.0 }
    };
    let matches: Vec<Match> = (0..400).map(one).collect();
    let (found, misfit) = Homography::fit(&matches).unwrap();
    for corner in [TABLE / 2.0, -TABLE / 2.0] {
        assert!(found.on_table(truth.in_image(corner).unwrap()).unwrap().distance(corner) < 0.004);
        let moved = (truth.in_image(corner + 1e-3 * Vec2::Y).unwrap() - truth.in_image(corner).unwrap()) * 1e3;
        assert!(truth.slopes(corner).y_axis.distance(moved) < 0.01);
    }
    assert!((0.015..0.035).contains(&misfit), "{misfit}");
    let changed = |change: fn(Vec2) -> Vec2| {
        matches.iter().map(|one| Match { image: change(one.image), ..*one }).collect::<Vec<_>>()
    };
    assert_eq!(
        [changed(|image| image.with_y(0.5)), changed(|image| image.with_x(1.0 - image.x)), vec![]]
            .map(|all| Homography::fit(&all)),
        [None; 3]
    );
}

#[test]
fn the_next_view_looks_round_the_occluder() {
    let sites = |low: [f32; 2], high: [f32; 2]| -> Bits {
        (0..SITES)
            .map(plane::position)
            .map(|site| site.cmpgt(low.into()).all() && site.cmplt(high.into()).all())
            .collect()
    };
    // A corner that opens to the right.
    let (hidden, mut walls) = (sites([0.0, 0.05], [0.08, 0.12]), sites([-0.1, -0.05], [0.15, 0.0]));
    walls |= &sites([-0.1, 0.0], [-0.02, 0.2]);
    assert_eq!(next_view(&hidden, &walls), Some((75.0, 1.0)));
    assert_eq!(next_view(&Bits::zeros(SITES), &walls), None);
}
