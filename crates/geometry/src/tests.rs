use glam::{Mat3, Vec2};
use rand::RngExt;
use rand::seq::SliceRandom;
use worldflow_core::{Bits, Rng, Seed};
use worldflow_reason::evidence::{Arrangement, Category, Census, CountInterval, Region, ViewSet};

use super::plane::{self, GRID_CELLS, TABLE};
use super::testing::*;
use super::*;

fn mugs(predictions: &[&ViewPrediction]) -> CountInterval {
    Merged::new(predictions.iter().copied(), &Thresholds::default()).count(ViewSet::all(predictions.len()), MUG)
}

fn estimate(predictions: &[&ViewPrediction]) -> Arrangement {
    let association = Association::new(predictions, &Thresholds::default());
    association.arrangement(&Merged::of(&association, &Thresholds::default()))
}

fn contradiction_of(predictions: &[&ViewPrediction]) -> Option<(Category, [usize; 2])> {
    Merged::new(predictions.iter().copied(), &Thresholds::default()).contradiction.map(|one| (one.category, one.views))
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
                let log_odds = (0..CATEGORIES)
                    .map(|other| rng.random_range(-3.0..3.0) + if other == category { 3.0 } else { -4.0 });
                let (log_odds, position) = (log_odds.collect(), position + point(rng) * 0.12);
                Detection {
                    log_odds,
                    location: Some(Location { position, spread: rng.random_range(0.002..0.02) }),
                    ..mug(0.0, 0.0, 0.0)
                }
            });
        let seen: Vec<Detection> = seen.collect();
        match rng.random_range(0..6) {
            0 if rng.random() => unregistered(seen),
            0 => photograph(&Vec::from_iter(seen.iter().map(|one| one.log_odds[0] - 2.0))),
            _ => registered(seen, |at| 30.0 * (reach - at.distance(shade))),
        }
    };
    let predictions: Vec<ViewPrediction> = (0..4).map(|_| view()).collect();
    let truth: Vec<usize> =
        (0..CATEGORIES).map(|category| objects.iter().filter(|object| object.0 == category).count()).collect();
    let gold = || truth.iter().map(|&count| [count, 0, 0, 0].map(CountInterval::exactly)).collect();
    Case { predictions, sets: ViewSet::lattice(4).into_iter().map(|views| (views, gold())).collect(), truth }
}

fn random_cases(seed: u64, count: usize) -> Vec<Case> {
    (0..count).map(|case| random_case(&mut Seed::new(seed).at(case).rng())).collect()
}

fn counts(census: Census) -> Vec<CountInterval> {
    [census.total()].into_iter().chain(census.regions).collect()
}

#[test]
fn a_category_that_is_known_by_name_is_not_added_up_and_never_closes() {
    let view = |count: usize| {
        let named = Named { category: Category(2), log_odds: 9.0, ..photograph(&[0.0]).named[0] };
        ViewPrediction { categories: 3, named: vec![named; count], ..registered(vec![mug(0.2, 0.2, 5.0)], |_| -9.0) }
    };
    let views = [&view(1), &view(2), &view(1)];
    let merged = Merged::new(views, &Thresholds::default());
    assert_eq!(estimate(&views).objects.len(), 3);
    let counts = [0, 1, 2].map(|category| merged.count(ViewSet::all(3), Category(category)));
    assert_eq!(counts, [CountInterval::exactly(1), CountInterval::exactly(0), CountInterval::at_least(2)]);
}

#[test]
fn the_laws_hold_at_every_risk_and_the_estimate_lies_within_the_bounds() {
    let calibration = Calibration::on(&random_cases(0, 40));
    let at = |risk| calibration.at_risk(risk).unwrap_or_else(Thresholds::vacuous);
    let all_thresholds = [Thresholds::default(), calibration.thresholds, at(0.3), at(0.1), at(0.05), at(1e-3)];
    let (rng, mut closed) = (&mut Seed::new(1).rng(), 0);
    for (Case { predictions, .. }, thresholds) in random_cases(1, 600).iter().zip(all_thresholds.iter().cycle()) {
        let association = Association::new(&Vec::from_iter(predictions), thresholds);
        let merged = Merged::of(&association, thresholds);
        let mut again: Vec<usize> = (0..4).flat_map(|view| vec![view; rng.random_range(1..=3)]).collect();
        again.shuffle(rng);
        let repeated = Merged::new(again.iter().map(|&view| &predictions[view]), thresholds);
        for category in [0, 1].map(Category) {
            for views in ViewSet::lattice(4) {
                let census = merged.census(views, category);
                assert!(census.regions.iter().map(|count| count.lower).sum::<usize>() <= census.confirmed);
                closed += usize::from(census.total().is_exact());
                let same = (0..again.len()).filter(|&place| views.contains(again[place])).collect();
                assert_eq!(repeated.census(same, category), census, "order and repeats");
                for more in (0..4).map(|view| merged.census(views.with(view), category)) {
                    for (before, after) in counts(census).into_iter().zip(counts(more)) {
                        assert!(after.lower >= before.lower, "a lower bound fell");
                        assert!(after == before || !before.is_exact(), "a closed count was reopened or exceeded");
                    }
                }
            }
            let count = merged.count(merged.all(), category);
            assert_eq!(merged.objects.iter().filter(|one| one.category == category).count(), count.lower);
            let likely = association.arrangement(&merged).objects.iter().filter(|one| one.0 == category).count();
            assert!((count.lower..=count.upper.unwrap_or(usize::MAX)).contains(&likely), "{likely} beside {count:?}");
        }
    }
    assert!(closed > 1000, "only {closed} counts were closed");
}

#[test]
fn a_risk_holds_on_other_scenes_and_one_too_low_for_the_scenes_is_not_promised() {
    let (calibration, others) = (Calibration::on(&random_cases(2, 100)), random_cases(3, 300));
    let validation = Validation::new(&others, &Thresholds::default());
    let worst = |metrics: ValidationMetrics| metrics.outside.iter().map(|rate| rate.share()).fold(0.0, f64::max);
    let [plain, safe] =
        [calibration.thresholds, calibration.at_risk(0.015).unwrap()].map(|one| validation.metrics(&one));
    assert!(worst(plain) > 0.015 && worst(safe) <= 0.015 && safe.exact.hits > 0, "{plain:?}\n{safe:?}");
    assert_eq!((calibration.at_risk(0.009), Calibration::on(&[]).at_risk(0.9)), (None, None));
}

#[test]
fn position_tells_objects_apart_and_an_unregistered_view_tells_only_its_own() {
    let predictions = [
        registered(vec![mug(-0.2, 0.1, 5.0), mug(0.2, 0.1, 5.0)], |at| -at.y * 99.0),
        registered(vec![mug(0.21, 0.11, 5.0), mug(0.2, -0.2, 5.0), mug(0.7, 0.0, 5.0)], |at| at.y * 99.0),
        unregistered(vec![mug(0.0, 0.0, 5.0); 2]),
        unregistered(vec![mug(0.0, 0.0, 5.0); 4]),
    ];
    let merged = Merged::new(&predictions[..3], &Thresholds::default());
    let count = |views: &[usize]| merged.count(views.iter().copied().collect(), MUG);
    assert_eq!([count(&[0]), count(&[2]), count(&[0, 2])], [CountInterval::at_least(2); 3]);
    assert_eq!([count(&[0, 1]), count(&[0, 1, 2])], [CountInterval::exactly(3); 2]);
    assert_eq!(merged.census(ViewSet::single(0), MUG).regions[Region::BackLeft as usize], CountInterval::exactly(1));
    let mut views: Vec<Vec<usize>> = merged.objects.iter().map(|object| object.views().iter().collect()).collect();
    views.sort();
    assert_eq!((views, merged.unmatched.len(), merged.exceeded), (vec![vec![0], vec![0, 1], vec![1]], 2, vec![]));

    let crowded = Merged::new(&predictions, &Thresholds::default());
    assert_eq!((crowded.count(crowded.all(), MUG), &crowded.exceeded[..]), (CountInterval::at_least(4), &[MUG][..]));
    assert!(!crowded.count(crowded.all(), Category(1)).is_exact());
    assert_eq!(
        mugs(&[&predictions[0], &predictions[1], &photograph(&[5.0, 5.0, 5.0, 0.1])]),
        CountInterval::at_least(3)
    );
}

#[test]
fn photographs_vote_and_are_not_added_up() {
    let count = |views: &[&[f32]]| mugs(&Vec::from_iter(&Vec::from_iter(views.iter().map(|view| photograph(view)))));
    assert_eq!(count(&[&[3.0, 0.5, -0.5]]), CountInterval::at_least(2));
    assert_eq!(count(&[&[3.0, 0.5], &[3.0]]), CountInterval::at_least(1), "a second view withdraws a doubtful one");
    assert_eq!(count(&[&[3.0, 0.5], &[3.0, 0.0]]), CountInterval::at_least(2), "or bears it out");
    assert_eq!(count(&[&[3.0, 2.0], &[]]), CountInterval::at_least(2), "a sure one may be out of another's sight");
    assert_eq!(
        count(&[&[3.0, 2.0], &[3.0], &[3.0], &[3.0]]),
        CountInterval::at_least(1),
        "but one bad frame is outvoted"
    );
    let (good, bad) = (photograph(&[3.0]), photograph(&[3.0, 0.5]));
    assert_eq!(mugs(&[&good, &bad, &bad]), CountInterval::at_least(1), "a frame does not bear itself out");
}

#[test]
fn a_doubtful_or_faint_thing_keeps_its_category_open_until_another_view_sees_its_place() {
    let (doubtful, bare) = (registered(vec![mug(0.2, 0.1, 0.0)], |_| -9.0), registered(vec![], |_| -9.0));
    let faint = registered(vec![mug(0.2, 0.1, -1.8)], |_| -9.0);
    for view in [doubtful, faint] {
        let (merged, first) = (Merged::new([&view, &bare], &Thresholds::default()), ViewSet::single(0));
        assert_eq!(
            [merged.count(first, MUG), merged.count(first, Category(1))],
            [CountInterval::at_least(0), CountInterval::exactly(0)]
        );
        assert!(!merged.is_hidden(first, MUG.into()) && merged.count(ViewSet::all(2), MUG).is_exact());
    }
}

#[test]
fn a_thing_that_cannot_be_named_keeps_open_whatever_it_may_be() {
    let merged = Merged::new(
        [&registered(vec![Detection { log_odds: vec![-3.5, -1.5], ..mug(0.2, 0.1, 0.0) }], |_| -9.0)],
        &Thresholds::default(),
    );
    assert_eq!([0, 1].map(|category| merged.count(merged.all(), Category(category))), [CountInterval::at_least(0); 2]);
}

#[test]
fn views_vote_on_objects_and_two_that_are_each_hidden_from_the_other_view_stay_two() {
    let count = |predictions: &[&ViewPrediction]| [mugs(predictions).lower, estimate(predictions).objects.len()];
    let ([one, two, three], bare) =
        ([(); 3].map(|()| registered(vec![mug(0.2, 0.1, 6.0)], |_| -9.0)), registered(vec![], |_| -9.0));
    let with_phantom = registered(vec![mug(0.21, 0.1, 6.0), mug(-0.3, 0.0, 3.0)], |_| -9.0);
    assert_eq!([count(&[&with_phantom]), count(&[&with_phantom, &one, &two])], [[2, 2], [1, 1]]);
    assert_eq!(
        [count(&[&one, &two, &three, &bare]), count(&[&one, &unregistered(vec![mug(0.0, 0.0, 5.0); 3])])],
        [[1, 1], [3, 3]]
    );

    let sides = |hides: f32| {
        let mugs = |side: f32| vec![mug(0.04 * side, 0.1, 6.0), mug(0.0, -0.2, 6.0)];
        [-1.0, 1.0].map(|side| registered(mugs(side), move |at| hides * -side * at.x - 9.0))
    };
    assert_eq!([count(&sides(0.0).each_ref())[1], count(&sides(900.0).each_ref())[1]], [2, 3]);
}

#[test]
fn faint_detections_in_many_views_confirm_nothing_and_keep_the_count_open() {
    let views = [(); 5].map(|()| registered(vec![mug(0.2, 0.1, -0.5)], |_| -9.0));
    assert_eq!(mugs(&views.each_ref()), CountInterval::at_least(0));
}

#[test]
fn a_faint_object_counts_beside_a_faint_one_of_its_kind_and_not_beside_a_clear_one() {
    let count =
        |other| estimate(&[&registered(vec![mug(0.2, 0.1, other), mug(-0.2, 0.1, -0.5)], |_| -9.0)]).objects.len();
    assert_eq!([2.5, 9.0, 0.5].map(count), [2, 1, 0]);
}

#[test]
fn an_offset_common_to_a_views_positions_doubles_nothing_and_contradicts_nothing() {
    let row = |x: f32| registered([-0.3, 0.0, 0.24].map(|own| mug(own + x, own / 2.0, 7.0)).into(), |_| -9.0);
    let views = [&row(0.0), &row(0.13)];
    let objects = estimate(&views).objects;
    assert!(objects.len() == 3 && objects.iter().any(|one| one.1.unwrap().distance(Vec2::X * 0.065) < 0.005));
    assert_eq!((mugs(&views).lower, contradiction_of(&views)), (3, None));
}

#[test]
fn a_guessed_registration_joins_views_only_where_their_objects_corroborate_it_and_never_raises_a_bound() {
    let view = |xs: &[f32]| registered(xs.iter().map(|&x| mug(x, x * x, 7.0)).collect(), |_| 9.0);
    let sure = view(&[-0.4, -0.1, 0.1]);
    let outcome = |xs: &[f32]| {
        let ViewPrediction { detections, registration, .. } = view(xs);
        let both = [&sure, &ViewPrediction { guess: registration, ..unregistered(detections) }];
        (estimate(&both).objects.len(), estimate(&both).is_consistent, mugs(&both).lower)
    };
    assert_eq!([outcome(&[-0.1, 0.1, 0.4]), outcome(&[0.1, 0.4])], [(4, Some(true), 3), (3, None, 3)]);
}

#[test]
fn an_object_contradicts_bare_table_or_another_category_but_not_hidden_space() {
    let shows = registered(vec![mug(0.2, 0.1, 7.0)], |_| -9.0);
    let with = |other: ViewPrediction| contradiction_of(&[&shows, &other]);
    let pen = Detection { log_odds: vec![-12.0, 4.0], ..mug(0.2, 0.1, 0.0) };
    assert_eq!([with(registered(vec![], |_| -9.0)), with(registered(vec![pen], |_| -9.0))], [Some((MUG, [0, 1])); 2]);
    assert!(with(registered(vec![mug(-0.1, 0.1, 7.0)], |_| -9.0)).is_some());
    let innocent =
        [registered(vec![mug(0.22, 0.11, -1.0)], |_| -9.0), registered(vec![], |at| 99.0 * at.x), unregistered(vec![])];
    assert_eq!(innocent.map(with), [None; 3]);
}

#[test]
fn views_of_different_scenes_close_nothing_and_are_not_added_up() {
    let side = |x: f32| registered(vec![mug(x, 0.2, 7.0), mug(x, -0.2, 7.0)], |_| -9.0);
    let merged = Merged::new(&[side(0.3), side(-0.3)], &Thresholds::default());
    assert_eq!(
        [0, 1].map(|category| merged.count(merged.all(), Category(category))),
        [2, 0].map(CountInterval::at_least)
    );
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
    let cells = |low: [f32; 2], high: [f32; 2]| -> Bits {
        (0..GRID_CELLS)
            .map(plane::position)
            .map(|at| at.cmpgt(low.into()).all() && at.cmplt(high.into()).all())
            .collect()
    };
    // A corner that opens to the right.
    let (hidden, mut walls) = (cells([0.0, 0.05], [0.08, 0.12]), cells([-0.1, -0.05], [0.15, 0.0]));
    walls |= &cells([-0.1, 0.0], [-0.02, 0.2]);
    assert_eq!(next_view(&hidden, &walls), Some((75.0, 1.0)));
    assert_eq!(next_view(&Bits::zeros(GRID_CELLS), &walls), None);
}
