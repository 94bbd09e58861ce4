//! The queueing formulas against published values and against their definitions.

use littlepool::queueing::{Mms, Mmsk, ModelError, erlang_b, erlang_c, little};

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    let tolerance = 1e-10 * expected.abs() + f64::MIN_POSITIVE;
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual:e} is not {expected:e}"
    );
}

#[test]
fn mms_matches_known_values() -> Result<(), ModelError> {
    let model = Mms::new(17.908723281340265, 4.7041346868036635, 4)?;
    assert_close(model.idle_probability(), 0.004934283986573964);
    assert_close(model.wait_probability(), 0.8951474400119712);
    assert_close(model.mean_queued(), 17.658817680236186);
    assert_close(model.mean_in_system(), 21.465835224095837);
    assert_close(model.mean_wait(), 0.9860455936931883);
    assert_close(model.mean_sojourn(), 1.1986245410616096);
    let model = Mms::new(17.34390485629336, 4.8138184907263195, 5)?;
    assert_close(model.wait_probability(), 0.41137214635259833);
    Ok(())
}

#[test]
fn one_server_matches_the_closed_forms() -> Result<(), ModelError> {
    let model = Mms::new(3.0, 4.0, 1)?;
    assert_close(model.utilization(), 0.75);
    assert_close(model.idle_probability(), 0.25);
    assert_close(model.mean_in_system(), 3.0);
    assert_close(model.mean_sojourn(), 1.0);
    assert_close(model.wait_quantile(0.99)?, 75f64.ln());
    assert_close(model.wait_quantile(0.2)?, 0.0);
    assert_close(model.service_level(75f64.ln())?, 0.99);
    Ok(())
}

#[test]
fn large_systems_match_the_erlang_recurrence() -> Result<(), ModelError> {
    for (load, servers) in [(9_900.0, 10_000), (10_000.0, 5_000), (999_000.5, 1_000_000)] {
        let expected = (1..=servers).fold(1.0, |b, k| load * b / (k as f64 + load * b));
        assert_close(erlang_b(load, servers)?, expected);
    }
    assert_close(erlang_c(9_900.0, 10_000)?, 0.222_776_928_864_148);
    Ok(())
}

#[test]
fn mmsk_matches_its_balance_equations() -> Result<(), ModelError> {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let servers = rng.usize(1..30);
        let capacity = servers + rng.usize(0..70);
        let ratio = [1.0, 1.0 + 1e-12, 1.0 - 1e-12, 0.01 + 3.0 * rng.f64()][rng.usize(0..4)];
        let arrival_rate = 2.0 * ratio * servers as f64;
        let mut weights = vec![1.0];
        for n in 1..=capacity {
            weights.push(weights[n - 1] * arrival_rate / (2.0 * n.min(servers) as f64));
        }
        let total: f64 = weights.iter().sum();
        let mean = |of: &dyn Fn(usize) -> usize| {
            (0..=capacity)
                .map(|n| of(n) as f64 * weights[n] / total)
                .sum::<f64>()
        };
        let accepted = mean(&|n| usize::from(n < capacity));
        let waiting = mean(&|n| usize::from((servers..capacity).contains(&n)));

        let model = Mmsk::new(arrival_rate, 2.0, servers, capacity)?;
        assert_close(model.idle_probability(), 1.0 / total);
        assert_close(model.reject_probability(), weights[capacity] / total);
        assert_close(model.wait_probability(), waiting / accepted);
        assert_close(model.mean_queued(), mean(&|n| n.saturating_sub(servers)));
        assert_close(model.mean_in_system(), mean(&|n| n));
        assert_close(
            model.utilization(),
            mean(&|n| n.min(servers)) / servers as f64,
        );
        assert_close(model.throughput(), arrival_rate * accepted);
        assert_close(
            model.mean_sojourn(),
            mean(&|n| n) / (arrival_rate * accepted),
        );
    }
    Ok(())
}

#[test]
fn fewest_servers_meets_the_target_and_one_fewer_does_not() -> Result<(), ModelError> {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let arrival_rate = 10f64.powf(6.0 * rng.f64() - 1.0);
        let (wait, share) = (0.1 * rng.f64().powi(3), 1.0 - rng.f64().powi(3) - 1e-9);
        let servers = Mms::fewest_servers(arrival_rate, 7.0, wait, share)?;
        let level = |servers| Mms::new(arrival_rate, 7.0, servers)?.service_level(wait);
        assert!(level(servers)? >= share);
        assert!(!level(servers - 1).is_ok_and(|level| level >= share));
    }
    for (arrival_rate, servers) in [(0.0, 1), (50.0, 4), (200.0, 8), (2e3, 47), (2e4, 409)] {
        assert_eq!(
            Mms::fewest_servers(arrival_rate, 50.0, 0.01, 0.99)?,
            servers
        );
    }
    Ok(())
}

#[test]
fn littles_law_solves_for_each_term() -> Result<(), ModelError> {
    assert_eq!(little::mean_in_system(400.0, 0.25)?, 100.0);
    assert_eq!(little::mean_sojourn(100.0, 400.0)?, 0.25);
    assert_eq!(little::arrival_rate(100.0, 0.25)?, 400.0);
    Ok(())
}

#[test]
fn errors_name_the_bad_input() {
    let model = Mms::new(1.0, 2.0, 1).unwrap();
    let cases = [
        (Mms::new(-1.0, 1.0, 1).err(), "arrival rate is -1.0"),
        (Mms::new(1.0, f64::NAN, 1).err(), "service rate is NaN"),
        (Mms::new(1.0, 0.0, 1).err(), "service rate is 0.0"),
        (Mms::new(1.0, 1.0, 0).err(), "number of servers is 0"),
        (Mms::new(4.0, 1.0, 4).err(), "unstable"),
        (
            Mms::new(1e18, 1.0, usize::MAX).err(),
            "offered load is 1e18",
        ),
        (
            Mms::fewest_servers(1.0, 1.0, -0.5, 0.9).err(),
            "wait is -0.5",
        ),
        (
            Mms::fewest_servers(1.0, 1.0, 0.5, 1.0).err(),
            "share is 1.0",
        ),
        (Mmsk::new(1.0, 1.0, 4, 3).err(), "capacity is 3"),
        (model.wait_quantile(99.0).err(), "share is 99.0"),
        (model.service_level(f64::NAN).err(), "wait is NaN"),
        (erlang_b(f64::INFINITY, 1).err(), "offered load is inf"),
        (erlang_c(2.0, 2).err(), "unstable"),
        (little::mean_sojourn(1.0, 0.0).err(), "arrival rate is 0.0"),
    ];
    for (error, words) in cases {
        let error = error.expect(words);
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(error.is_unstable(), words == "unstable");
    }
}

#[test]
fn extreme_inputs_give_a_number_or_an_error() {
    let rates = [0.0, 5e-324, 1e-300, 1.0, 1e10, f64::MAX];
    for (arrival_rate, service_rate) in rates.iter().flat_map(|&a| rates.map(|s| (a, s))) {
        let mut figures = vec![];
        for servers in [1, 1000, usize::MAX] {
            if let Ok(m) = Mms::new(arrival_rate, service_rate, servers) {
                figures.extend([m.idle_probability(), m.mean_in_system(), m.mean_sojourn()]);
                figures
                    .extend([m.wait_quantile(0.99), m.service_level(f64::MAX)].map(Result::unwrap));
            }
            for capacity in [servers, usize::MAX] {
                if let Ok(m) = Mmsk::new(arrival_rate, service_rate, servers, capacity) {
                    figures.extend([m.wait_probability(), m.mean_in_system(), m.mean_sojourn()]);
                }
            }
        }
        assert!(
            figures.iter().all(|&x| x >= 0.0),
            "{arrival_rate}/{service_rate}: {figures:?}"
        );
        if let Ok(servers) = Mms::fewest_servers(arrival_rate, service_rate, 0.0, 1.0 - 1e-16) {
            assert!(servers as f64 > arrival_rate / service_rate);
        }
    }
}

#[test]
#[ignore = "reads a table of reference values from outside the repository"]
fn every_reference_row_matches() -> Result<(), ModelError> {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../shared/erlang_reference.csv"
    );
    let table = std::fs::read_to_string(path).expect(path);
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split(',').collect())
        .collect();
    assert!(rows.len() > 1);
    for row in &rows[1..] {
        let cell = |name| {
            row[rows[0]
                .iter()
                .position(|&column| column == name)
                .expect(name)]
        };
        let number = |name| cell(name).parse::<f64>().expect(name);
        let (lambda, mu, servers) = (number("lambda"), number("mu"), number("s") as usize);
        let figures = if cell("model") == "MMs" {
            let m = Mms::new(lambda, mu, servers)?;
            assert_close(erlang_c(lambda / mu, servers)?, number("p_wait"));
            if !cell("t").is_empty() {
                assert_close(m.service_level(number("t"))?, number("service_level"));
                assert_close(m.wait_quantile(number("service_level"))?, number("t"));
            }
            let means = [
                m.mean_queued(),
                m.mean_wait(),
                m.mean_in_system(),
                m.mean_sojourn(),
            ];
            [
                &[m.idle_probability(), m.wait_probability(), 0.0][..],
                &means,
            ]
            .concat()
        } else {
            let m = Mmsk::new(lambda, mu, servers, number("K") as usize)?;
            if cell("model") == "ErlangB" {
                assert_close(erlang_b(lambda / mu, servers)?, number("p_block"));
            }
            let shares = [
                m.idle_probability(),
                m.wait_probability(),
                m.reject_probability(),
            ];
            let means = [
                m.mean_queued(),
                m.mean_wait(),
                m.mean_in_system(),
                m.mean_sojourn(),
            ];
            [&shares[..], &means].concat()
        };
        for (figure, name) in figures
            .into_iter()
            .zip(["p0", "p_wait", "p_block", "lq", "wq", "l", "w"])
        {
            assert_close(figure, number(name));
        }
    }
    Ok(())
}
