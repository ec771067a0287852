mod room;

use glam::{Affine3A, Vec2, Vec3};
use rand::RngExt;
use room::*;
use worldflow_core::{Bounds, Seed};
use worldflow_reason::evidence::{Category, CountInterval, Region, ViewSet};

use super::{Cause, Front, Posed, SizeRange, SmallestObject};
use crate::{Camera, flip_axes};

fn look(solids: &[Solid], poses: &[Affine3A]) -> Posed {
    fuse(&shoot(solids, poses), None).unwrap()
}

fn count(posed: &Posed, category: Category) -> CountInterval {
    posed.census(posed.all(), category).total()
}

fn causes(posed: &Posed, category: Category) -> Vec<Cause> {
    posed.measured.as_ref().unwrap().causes(category).0
}

fn area(posed: &Posed) -> f32 {
    let outline = &posed.measured.as_ref().unwrap().table.outline;
    outline.iter().zip(outline.iter().cycle().skip(1)).map(|(from, to)| from.perp_dot(*to)).sum::<f32>() / 2.0
}

fn screen() -> Solid {
    block([0.0, 0.05], [0.4, 0.05, 0.3])
}

#[test]
fn a_table_of_any_shape_is_outlined_and_its_objects_are_placed_and_counted_exactly() {
    let round = Solid { is_round: true, ..block([0.0, 0.0], [1.0, 1.0, -0.04]) };
    let l_shaped = [block([0.0, -0.175], [1.0, 0.35, -0.04]), block([0.3, 0.175], [0.4, 0.35, -0.04])];
    for (top, expected) in [(&[table()][..], 0.7), (&[round], 0.785), (&l_shaped, 0.49)] {
        let posed = look(&[top, &[mug(-0.25, -0.2), mug(0.3, 0.15)]].concat(), &all_round());
        assert_eq!([MUG, KEYBOARD].map(|one| count(&posed, one)), [2, 0].map(CountInterval::exactly));
        assert!((area(&posed) / expected - 1.0).abs() < 0.08, "{} for {expected}", area(&posed));
        for place in [Vec3::new(-0.25, -0.2, 0.05), Vec3::new(0.3, 0.15, 0.05)] {
            let mut extents = posed.objects.iter().filter_map(|object| object.extent);
            let extent = extents.find(|extent| extent.centre.distance(to_world().transform_point3(place)) < 0.015);
            assert!(extent.unwrap().size.unwrap().abs_diff_eq(Vec3::new(0.09, 0.09, 0.1), 0.015));
        }
    }
}

#[test]
fn what_is_hidden_keeps_a_count_open_until_the_next_view_shows_it() {
    let (solids, mut poses) =
        ([table(), screen(), mug(-0.3, -0.2), mug(0.0, 0.2)], vec![camera([0.0, 0.0], 0.0, 35.0, 1.5)]);
    let first = look(&solids, &poses);
    assert_eq!(count(&first, MUG), CountInterval::at_least(1));
    assert!(causes(&first, MUG).contains(&Cause::Occluded));
    let measured = first.measured.unwrap();
    poses.push(measured.table.to_world * measured.next_pose(&[MUG]).unwrap().pose);
    let both = look(&solids, &poses);
    assert_eq!(count(&both, MUG), CountInterval::exactly(2));
    assert_eq!(both.census(ViewSet::single(0), MUG).total(), CountInterval::at_least(1));
}

#[test]
fn an_unseen_edge_missing_depth_and_an_unnamed_thing_each_keep_a_count_open_and_say_so() {
    let cropped = look(&[table(), mug(-0.3, 0.0)], &[camera([-0.3, 0.0], 0.0, 70.0, 0.9)]);
    assert!(causes(&cropped, MUG).contains(&Cause::UnseenEdge) && !cropped.measured.as_ref().unwrap().table.is_bounded);

    let mut shots = shoot(&[table(), mug(-0.3, 0.0)], &[camera([0.0, 0.0], 0.0, 75.0, 1.5)]);
    assert_eq!(count(&fuse(&shots, None).unwrap(), MUG), CountInterval::exactly(1));
    (70..100).for_each(|row| shots[0].depth[row * 240 + 130..][..30].fill(0.0));
    let holed = fuse(&shots, None).unwrap();
    assert_eq!(causes(&holed, MUG), [Cause::MissingDepth]);

    let unnamed = look(&[table(), mug(-0.3, 0.0), Solid { name: None, ..mug(0.2, 0.1) }], &all_round());
    assert!(causes(&unnamed, MUG).contains(&Cause::UnnamedThing));
    assert_eq!(count(&unnamed, KEYBOARD), CountInterval::exactly(0), "it is too tall and too short for a keyboard");
    assert_eq!([&cropped, &holed, &unnamed].map(|one| count(one, MUG)), [CountInterval::at_least(1); 3]);
}

#[test]
fn a_plain_picture_stands_in_for_depth_along_its_rim_and_nowhere_else() {
    let without_rim = |solids: &[Solid]| {
        let poses = [camera([0.0, 0.0], 0.0, 85.0, 0.85), camera([0.0, 0.0], 0.0, 85.0, 1.5)];
        let mut shots = shoot(&[&[table()], solids].concat(), &poses);
        // The far view shows the edges, and has a hole where the near one has its rim.
        shots[0].depth.chunks_mut(240).for_each(|row| row[..34].fill(0.0));
        (70..110).for_each(|row| shots[1].depth[row * 240 + 56..][..20].fill(0.0));
        count(&fuse(&shots, None).unwrap(), MUG)
    };
    assert_eq!(without_rim(&[]), CountInterval::exactly(0));
    assert_eq!(without_rim(&[Solid { name: None, ..mug(-0.42, 0.0) }]), CountInterval::at_least(0));
}

#[test]
fn a_straight_edge_goes_on_where_the_surface_stops_in_line_and_an_unseen_corner_stays_open() {
    let is_bounded = |lacks: &dyn Fn(usize, usize, f32) -> bool| {
        let mut shots = shoot(&[table()], &[camera([0.0, 0.0], 0.0, 89.0, 1.2)]);
        for (pixel, depth) in shots[0].depth.iter_mut().enumerate() {
            *depth *= f32::from(!lacks(pixel % 240, pixel / 240, *depth));
        }
        fuse(&shots, None).unwrap().measured.unwrap().table.is_bounded
    };
    assert!(is_bounded(&|x, y, depth| x > 120 && y > 145 && depth > 1.3), "only floor is missing");
    assert!(!is_bounded(&|x, y, _| x > 160 && y > 110), "the corner is missing too");
}

#[test]
fn another_name_rules_a_thing_out_only_if_its_box_is_on_that_thing() {
    let mugs = |bounds: &dyn Fn(Bounds) -> Bounds| {
        let mut shots = shoot(&[table(), mug(0.2, 0.1)], &all_round());
        for Shot { prediction, .. } in &mut shots {
            prediction.others = vec![(bounds(prediction.detections.remove(0).bounds), 1.0)];
        }
        count(&fuse(&shots, None).unwrap(), MUG)
    };
    assert_eq!(mugs(&|own| own), CountInterval::exactly(0));
    assert_eq!(mugs(&|own| Bounds { low: own.low - 0.15, high: own.high + 0.15 }), CountInterval::at_least(0));
}

#[test]
fn an_undetected_laptop_keeps_its_count_open_and_a_crate_does_not() {
    let laptops = |solids: &[Solid]| count(&look(&[&[table()], solids].concat(), &all_round()), LAPTOP);
    let (base, lid) = (block([0.0, 0.0], [0.3, 0.21, 0.018]), block([0.0, 0.11], [0.3, 0.01, 0.2]));
    assert_eq!([laptops(&[base]), laptops(&[base, lid])], [CountInterval::at_least(0); 2]);
    assert_eq!(laptops(&[block([0.0, 0.0], [0.3, 0.21, 0.12])]), CountInterval::exactly(0));
}

#[test]
fn a_thing_with_two_names_counts_once_and_one_with_two_boxes_may_be_a_pile() {
    let twice = |category: Category, is_render: bool| {
        let mut shots =
            shoot(&[table(), Solid { name: Some(KEYBOARD), ..block([0.0, 0.0], [0.3, 0.2, 0.02]) }], &all_round());
        for Shot { prediction, .. } in &mut shots {
            let log_odds = (0..NAMES.len()).map(|own| if own == category.0 { 3.0 } else { -9.0 }).collect();
            prediction.is_render = is_render;
            prediction.detections.push(crate::Detection { log_odds, ..prediction.detections[0].clone() });
        }
        let posed = fuse(&shots, None).unwrap();
        [KEYBOARD, LAPTOP].map(|one| count(&posed, one))
    };
    assert_eq!(twice(LAPTOP, false), [CountInterval::exactly(1), CountInterval::at_least(0)]);
    assert_eq!(twice(KEYBOARD, false), [CountInterval::at_least(1), CountInterval::exactly(0)]);
    assert_eq!(twice(KEYBOARD, true), [CountInterval::exactly(1), CountInterval::exactly(0)]);
}

#[test]
fn in_noisy_depth_only_a_plain_picture_rules_out_a_flat_thing() {
    let knives = |solids: &[Solid]| {
        let top = block([0.0, 0.0], [0.5, 0.35, -0.04]);
        let (mut shots, rng) =
            (shoot(&[&[top], solids].concat(), &[camera([0.0, 0.0], 0.0, 80.0, 0.7)]), &mut Seed::new(1).rng());
        shots[0].depth.iter_mut().for_each(|depth| *depth += rng.random_range(-0.012..0.012));
        let posed = fuse(&shots, None).unwrap();
        (count(&posed, KNIFE), causes(&posed, KNIFE))
    };
    assert_eq!(knives(&[]), (CountInterval::exactly(0), vec![]));
    assert_eq!(
        knives(&[block([0.0, 0.0], [0.2, 0.02, 0.002])]),
        (CountInterval::at_least(0), vec![Cause::InvisibleToDepth])
    );
}

#[test]
fn what_is_off_the_table_or_of_an_impossible_size_does_not_count_and_an_area_narrows_the_question() {
    let beside = block([0.85, 0.0], [0.3, 0.3, -0.04]);
    let giant = Solid { name: Some(MUG), ..block([0.2, 0.1], [0.3, 0.3, 0.35]) };
    let shots = shoot(&[table(), beside, mug(0.85, 0.0), giant, mug(-0.3, -0.2), mug(-0.3, 0.2)], &all_round());
    assert_eq!(count(&fuse(&shots, None).unwrap(), MUG).lower, 2);
    let corners = [[-0.45, -0.3], [-0.15, -0.3], [-0.15, 0.0], [-0.45, 0.0]];
    let tray = Some(corners.map(|corner| to_world().transform_point3(Vec2::from(corner).extend(0.0))));
    assert_eq!(count(&fuse(&shots, tray).unwrap(), MUG), CountInterval::exactly(1));
    let unscaled = Vec::from_iter(shots.into_iter().map(|shot| Shot { is_metric: false, ..shot }));
    assert_eq!(count(&fuse(&unscaled, tray).unwrap(), MUG), CountInterval::at_least(1));
}

#[test]
fn views_add_up_by_depth_or_by_rays_and_two_halves_of_a_keyboard_are_one() {
    let keyboard = Solid { name: Some(KEYBOARD), ..block([0.0, -0.1], [0.44, 0.14, 0.03]) };
    let poses = [(-0.38, -15.0), (-0.38, 10.0), (0.38, 15.0), (0.38, -10.0)]
        .map(|(x, azimuth)| camera([x, 0.0], azimuth, 50.0, 0.65));
    let shots = shoot(&[table(), keyboard, mug(-0.4, 0.1), mug(0.4, 0.1)], &poses);
    assert!(shots.iter().all(|shot| shot.prediction.detections.len() == 2), "no view shows both mugs");
    assert_eq!([MUG, KEYBOARD].map(|one| count(&fuse(&shots, None).unwrap(), one).lower), [2, 1]);
    let by_rays = fuse(&Vec::from_iter(shots.into_iter().map(|shot| Shot { depth: vec![], ..shot })), None).unwrap();
    assert_eq!([MUG, KEYBOARD].map(|one| count(&by_rays, one)), [2, 1].map(CountInterval::at_least));
    let place = to_world().transform_point3(Vec3::new(0.4, 0.1, 0.05));
    assert!(by_rays.objects.iter().filter_map(|one| one.extent).any(|extent| extent.centre.distance(place) < 0.03));
}

#[test]
fn a_wall_is_the_back_and_without_one_the_first_view_is_at_the_front() {
    let region = |solids: &[Solid], poses: &[Affine3A]| {
        let posed = look(&[solids, &[table(), mug(-0.3, -0.2)]].concat(), poses);
        (posed.objects[0].region.unwrap(), posed.measured.unwrap().table.front)
    };
    let wall = Solid { low: Vec3::new(-3.0, 0.37, -0.75), high: Vec3::new(3.0, 0.5, 2.0), ..table() };
    let from = |azimuths: [f32; 2]| azimuths.map(|azimuth| camera([0.0, 0.0], azimuth, 40.0, 1.5));
    assert_eq!(region(&[wall], &from([70.0, 0.0])), (Region::FrontLeft, Front::Wall));
    assert_eq!(region(&[], &from([10.0, 170.0])), (Region::FrontLeft, Front::FirstView));
    assert_eq!(region(&[], &from([170.0, 10.0])), (Region::BackRight, Front::FirstView));
}

#[test]
fn on_random_tables_with_noise_the_truth_is_in_every_interval_and_the_laws_hold() {
    let mut closed = 0;
    for seed in 0..12 {
        let (rng, mut solids) = (&mut Seed::new(seed).rng(), vec![table(), screen()]);
        for (x, y) in [-0.35, -0.1, 0.12, 0.36].into_iter().flat_map(|x| [(x, -0.2), (x, 0.22)]) {
            let one = mug(x + rng.random_range(-0.04..0.04), y + rng.random_range(-0.05..0.05));
            solids.extend(
                rng.random_bool(0.4).then_some(Solid { name: one.name.filter(|_| rng.random_bool(0.8)), ..one }),
            );
        }
        let poses =
            [(); 3].map(|()| camera([0.0, 0.0], rng.random_range(0.0..360.0), rng.random_range(30.0..70.0), 1.4));
        let mut shots = shoot(&solids, &poses);
        for shot in &mut shots {
            shot.pose *= Affine3A::from_translation(Vec3::from([(); 3].map(|()| rng.random_range(-0.015..0.015))));
            shot.depth
                .iter_mut()
                .for_each(|depth| *depth = (*depth + rng.random_range(-0.01..0.01)) * f32::from(rng.random_bool(0.95)));
        }
        let (posed, truth) = (fuse(&shots, None).unwrap(), solids.len() - 2);
        let of = |views: ViewSet| posed.census(views, MUG).total();
        for views in ViewSet::lattice(3) {
            assert!(
                of(views).lower <= truth && of(views).upper.is_none_or(|upper| upper == truth),
                "{seed}: {:?}",
                of(views)
            );
            assert!(
                views
                    .proper_subsets()
                    .all(|part| of(part).lower <= of(views).lower && (!of(part).is_exact() || of(part) == of(views)))
            );
        }
        closed += usize::from(of(posed.all()).is_exact());
        let shuffled = fuse(&[2, 0, 1, 0].map(|view| shots[view].clone()), None).unwrap();
        assert_eq!([MUG, KEYBOARD].map(|one| count(&shuffled, one)), [MUG, KEYBOARD].map(|one| count(&posed, one)));
    }
    assert!(closed >= 3, "only {closed} counts closed");
}

#[test]
fn nearly_equal_frames_vote_once_and_a_moved_object_counts_once() {
    let mut shots = shoot(
        &[table(), mug(0.0, 0.0)],
        &[0.0, 0.3, 0.6, 0.9, 90.0].map(|azimuth| camera([0.0, 0.0], azimuth, 55.0, 1.5)),
    );
    shots.iter_mut().for_each(|shot| shot.prediction.detections[0].log_odds[MUG.0] = 1.5);
    shots[4].prediction.detections.clear();
    assert_eq!(count(&fuse(&shots, None).unwrap(), MUG), CountInterval::at_least(0));

    let poses = all_round();
    let moved =
        [shoot(&[table(), mug(-0.3, 0.0)], &poses[..1]), shoot(&[table(), mug(0.3, 0.0)], &poses[1..2])].concat();
    let posed = fuse(&moved, None).unwrap();
    assert_eq!((count(&posed, MUG), posed.arrangement().is_consistent), (CountInterval::at_least(1), Some(false)));
}

#[test]
fn bad_geometry_is_refused_with_its_cause() {
    let solids = [table(), screen(), mug(-0.3, -0.2), mug(0.3, -0.15), mug(0.35, 0.2)];
    let shots = shoot(&solids, &[-40.0, 0.0, 50.0].map(|azimuth| camera([0.0, 0.0], azimuth, 45.0, 1.4)));
    let refusal = |spoil: &dyn Fn(usize, &mut Shot), cause: &str| {
        let mut shots = shots.clone();
        shots.iter_mut().enumerate().for_each(|(number, shot)| spoil(number, shot));
        let error = fuse(&shots, None).err().unwrap_or_default();
        assert!(error.contains(cause), "{cause}: {error}");
    };
    for has_depth in [true, false] {
        let mistaken = |mistake: fn(Affine3A) -> Affine3A| {
            move |_, shot: &mut Shot| {
                shot.pose = mistake(shot.pose);
                shot.depth.retain(|_| has_depth);
            }
        };
        refusal(&mistaken(flip_axes), "OpenGL's axes");
        refusal(&mistaken(|pose| pose.inverse()), "world to camera");
    }
    refusal(&|_, shot| shot.pose.translation *= 1000.0, "0.001 times");
    refusal(&|_, shot| shot.depth.iter_mut().for_each(|depth| *depth *= 1000.0), "`depth_scale`");
    refusal(&|_, shot| shot.depth.iter_mut().for_each(|depth| *depth *= 5.0), "`depth_scale`");
    let shrink = |_, shot: &mut Shot| {
        shot.pose.translation /= 5.0;
        shot.depth.iter_mut().for_each(|depth| *depth /= 5.0);
    };
    refusal(&shrink, "impossible size");
    refusal(&|_, shot| shot.depth.reverse(), "does not match its picture");
    refusal(&|number, shot| shot.pose.translation += shot.pose.z_axis * 0.3 * (number / 2) as f32, "surfaces disagree");
}

#[test]
fn a_known_shape_hides_only_where_too_little_of_it_would_show() {
    // The area starts 22 cm behind a screen of 30 cm, which there hides the lowest 10 cm or so.
    let shots = shoot(&[table(), block([0.0, 0.0], [0.3, 0.02, 0.3])], &[camera([0.0, 0.0], 0.0, 45.0, 1.5)]);
    let is_open = |height: f32| {
        let points = Vec::from_iter((0..16).map(|step| Vec3::Z * height * step as f32 / 15.0));
        let smallest = SmallestObject::with_shape(Vec3::new(0.05, 0.05, height), true, points);
        let sizes = NAMES.map(|name| SizeRange::of(name).with_smallest(smallest.clone()));
        let area = [[-0.1, 0.1], [0.1, 0.1], [0.1, 0.3], [-0.1, 0.3]].map(|[x, y]| Vec3::new(x, y + 0.12, 0.0));
        let posed = fuse_with(&shots, Some(area.map(|corner| to_world().transform_point3(corner))), &sizes).unwrap();
        posed.hidden_regions(posed.all(), MUG).contains(&true)
    };
    assert!(is_open(0.05) && !is_open(0.3));
}

#[test]
fn a_patterned_cloth_is_no_mismatch_of_depth() {
    let solids = [block([0.0, 0.0], [3.0, 3.0, -0.04]), block([0.0, 0.1], [0.3, 0.1, 0.2]), mug(-0.2, -0.1)];
    let (mut shots, mut random) = (shoot(&solids, &[camera([0.0, 0.0], 0.0, 50.0, 0.8)]), Seed::new(0).rng());
    let cloth = shots[0].picture[(0, 179)][0];
    let pixels = shots[0].picture.pixels_mut().filter(|pixel| pixel[0].abs_diff(cloth) < 5);
    pixels.for_each(|pixel| pixel.0 = [(); 3].map(|()| 255 * u8::from(random.random::<bool>())));
    assert_eq!(fuse(&shots, None).unwrap().objects.len(), 1);
}

#[test]
fn distortion_is_opencvs_and_is_undone() {
    let camera =
        Camera::new([[500.0, 0.0, 319.5], [0.0, 500.0, 239.5], [0.0, 0.0, 1.0]], crate::pose_rows(Affine3A::IDENTITY));
    // By hand from OpenCV's formulas, for the point (0.4, -0.3, 1), at a radius of 0.5.
    let radial = 1.0 - 0.2 * 0.25 + 0.05 * 0.0625;
    let brown =
        Vec2::new(0.4 * radial - 2.0 * 0.01 * 0.12 + 0.02 * 0.57, -0.3 * radial + 0.01 * 0.43 - 2.0 * 0.02 * 0.12);
    let fisheye = Vec2::new(0.8, -0.6) * 0.463_647_6 * (1.0 + 0.1 * 0.214_969_1);
    for (camera, slope) in [
        (camera.clone().with_distortion(&[-0.2, 0.05, 0.01, 0.02]), brown),
        (camera.with_fisheye([0.1, 0.0, 0.0, 0.0]), fisheye),
    ] {
        let (projection, point) = (camera.projection(640, 480).unwrap(), glam::Vec3A::new(0.4, -0.3, 1.0));
        let pixel = projection.framed(point).unwrap();
        assert!(pixel.abs_diff_eq(slope * 500.0 / Vec2::new(640.0, 480.0) + 0.5, 1e-5));
        assert!(projection.ray(pixel).abs_diff_eq(point, 1e-4));
    }
}
