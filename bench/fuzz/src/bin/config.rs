//! Reads a configuration, and applies it if it is accepted.

#![no_main]

use littlepool::Pool;
use littlepool::config::Config;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<Config>() {
        // It could ask for thousands of threads.
        Ok(config) if format!("{config:?}").contains("pool.workers") => {}
        Ok(config) => {
            let pool = Pool::builder().workers(0..=1).build_from(&config).unwrap();
            pool.apply_config(&config);
            pool.shutdown();
        }
        Err(error) => {
            let lines = 1..=text.split('\n').count();
            assert!(error.line().is_none_or(|line| lines.contains(&line)));
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
        }
    }
});
