//! A parallel loop, in a process where nothing else has started rayon.

use std::collections::HashMap;

use littlepool::{OnPool, Pool};
use rayon::prelude::*;

use crate::alone;

#[test]
fn a_loop_never_starts_rayons_threads() {
    alone(|| {
        let pool = Pool::new();
        let items = || {
            (0..1_000_u32)
                .into_par_iter()
                .chain(0..9)
                .enumerate()
                .on(&pool)
        };
        assert_eq!(items().collect::<Vec<_>>().len(), 1_009);
        assert_eq!(items().collect::<HashMap<_, _>>().len(), 1_009);
        assert_eq!(items().flat_map_iter(|(_, it)| 0..it % 2).count(), 504);
        assert_eq!(items().find_first(|&(_, it)| it == 5), Some((5, 5)));
        assert_eq!(
            items()
                .map(|(_, it)| it.to_string())
                .collect::<String>()
                .len(),
            2_899
        );
        let nested = |_| items().map(|(_, it)| it).max();
        assert!(
            (0..9)
                .into_par_iter()
                .on(&pool)
                .map(nested)
                .all(|it| it == Some(999))
        );
        // This fails once rayon's global pool has started.
        rayon::ThreadPoolBuilder::new().build_global().unwrap();
    });
}
