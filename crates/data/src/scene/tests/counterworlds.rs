//! Counterworld groups keep what their certificate promises.

use super::*;

#[test]
fn counterworlds_agree_in_the_base_view_and_differ_in_their_counts() {
    let config = SceneConfig { supersampling: 2, ..CONFIG.clone() };
    let group = |case: &Case| {
        Counterworlds::generate(Catalogue::builtin(), &config, &case.structure, case.spec.density, case.seed)
    };
    let groups: Vec<Counterworlds> = CASES.iter().filter_map(group).take(3).collect();
    assert_eq!(groups.len(), 3);
    assert!(CASES.iter().find_map(group).as_ref() == groups.first());
    for Counterworlds { category, worlds, answers, compatible } in groups {
        assert!(answers.iter().any(|&answer| answer != answers[0]));
        let (first, base) = (&worlds[0], ViewSet::single(0));
        for (index, RenderedScene { scene, frames }) in worlds.iter().enumerate() {
            assert_eq!(scene.objects.iter().filter(|object| object.category == category).count(), answers[index]);
            assert!(frames.len() == 6 && frames[0] == first.frames[0]);
            assert!(categories().all(|any| scene.tallies(base, any) == first.scene.tallies(base, any)));
            assert_eq!(scene.coverage(base), first.scene.coverage(base));
            for (other, world) in worlds.iter().enumerate() {
                // A view that confirms an object rules out every world without it.
                let rules_out = |view: usize| {
                    let mut objects = scene.objects.iter().enumerate();
                    objects
                        .any(|(object, record)| scene.confirms(view, object) && !world.scene.objects.contains(record))
                };
                assert!((0..6).all(|view| !(rules_out(view) && compatible[index][view][other])));
                assert_eq!((0..6).all(|view| compatible[index][view][other]), index == other);
                assert!(compatible[index][0][other]);
            }
        }
    }
}
